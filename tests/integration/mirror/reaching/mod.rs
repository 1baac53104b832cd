//! How a mirror reaches its upstream: through faults and outages, with secrets, and at a limited rate.

mod faults;
mod outages;
mod rate;
mod secrets;
mod tls;
