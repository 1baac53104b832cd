//! Servers and networks that fail, each as a proxy in front of the real S3 server.

mod answers;
mod conditions;
mod network;
mod stalls;
