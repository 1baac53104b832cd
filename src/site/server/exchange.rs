//! One request and its response, which are logged and counted when the response ends, whole or not.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{Request, Response};
use hyper::body::{Frame, SizeHint};

use super::access_log::Entry;
use super::metrics::Traffic;

/// nginx's status for a client that left before the response began.
const CLIENT_LEFT: u16 = 499;

/// The other end of a connection.
pub struct Client {
    address: IpAddr,
    /// `None` during an exchange.
    idle_since: Mutex<Option<Instant>>,
}

impl Client {
    pub fn new(address: IpAddr) -> Self {
        Self { address, idle_since: Some(Instant::now()).into() }
    }

    pub fn idle_time(&self) -> Duration {
        self.idle_since.lock().expect("no holder panics").map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn set_idle(&self, is_idle: bool) {
        *self.idle_since.lock().expect("no holder panics") = is_idle.then(Instant::now);
    }
}

pub struct Exchange {
    client: Arc<Client>,
    traffic: Arc<Traffic>,
    entry: Entry,
    status: u16,
    body: Body,
    sent: u64,
}

impl Exchange {
    pub fn begin<B>(client: Arc<Client>, traffic: Arc<Traffic>, request: &Request<B>) -> Self {
        client.set_idle(false);
        let entry = Entry::of(client.address, request);
        Self { client, traffic, entry, status: CLIENT_LEFT, body: Body::empty(), sent: 0 }
    }

    pub fn respond(mut self, response: Response<Body>) -> Response<Self> {
        self.status = response.status().as_u16();
        response.map(|body| {
            self.body = body;
            self
        })
    }
}

impl hyper::body::Body for Exchange {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        let size = frame.iter().flatten().filter_map(Frame::data_ref).map(|data| data.len() as u64).sum::<u64>();
        self.sent += size;
        self.traffic.count_bytes(size);
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.client.set_idle(true);
        self.traffic.count_request(self.status);
        self.traffic.access_log.write(self.entry.line(self.status, self.sent));
    }
}
