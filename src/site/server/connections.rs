//! Accepts as many connections as there are file descriptors for, and closes those that do nothing.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use futures_util::future::{Either, select};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::exchange::{Client, Exchange};
use super::metrics::Traffic;
use super::routes::Routes;
use crate::model::{Error, Result};

/// How long downloads that are under way may go on after we are told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
/// How often a connection that waits looks whether it should go on.
const TICK: Duration = Duration::from_secs(1);
/// Each may hold half a megabyte of buffers.
const MOST_CONNECTIONS: u64 = 4096;
/// The file descriptors that are kept for the runtime, the logs and reading the state.
const SPARE_FILES: u64 = 48;
/// The connections that may wait in the kernel to be accepted.
const BACKLOG: u32 = 4096;

/// Raises the limit on open files as far as it goes. A connection needs one for its socket and one for what it sends.
pub fn make_room() -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (files.saturating_sub(SPARE_FILES) / 2).clamp(1, MOST_CONNECTIONS) as usize
}

pub struct Connections {
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    idle_timeout: Duration,
    traffic: Arc<Traffic>,
    routes: Arc<Routes>,
}

impl Connections {
    pub fn listen(
        address: SocketAddr,
        idle_timeout: Duration,
        traffic: Arc<Traffic>,
        routes: Arc<Routes>,
    ) -> Result<Self> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let listener = listen().map_err(|error| {
            Error::job(format!("cannot listen on {address}: {error}"))
                .help("pick another with `--port`; 0 takes any free one")
        })?;
        Ok(Self { listener, shared: Shared { idle_timeout, traffic, routes }.into() })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub async fn serve_until(self, stop: impl Future) {
        let (Self { listener, shared }, stopping) = (self, watch::Sender::new(()));
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((stream, address)) => {
                        let slot = shared.traffic.slots.clone().acquire_owned().await;
                        let served = shared.clone().serve(stream, address, stopping.subscribe());
                        tokio::spawn(async move { drop((served.await, slot)) });
                    }
                    // The machine has no descriptor or memory left, or the client has gone.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                }
            }
        };
        select(pin!(accept), pin!(stop)).await;
        drop(listener);
        stopping.send_replace(());
        let _ = timeout(SHUTDOWN_GRACE, stopping.closed()).await;
    }
}

impl Shared {
    async fn serve(
        self: Arc<Self>,
        stream: TcpStream,
        address: SocketAddr,
        mut stopping: watch::Receiver<()>,
    ) -> hyper::Result<()> {
        // A head and its body are two writes, and the second would wait for the client's delayed ACK of the first.
        let _ = stream.set_nodelay(true);
        let client = Arc::new(Client::new(address.ip()));
        let service = service_fn(|request: hyper::Request<Incoming>| {
            let (exchange, routes) =
                (Exchange::begin(client.clone(), self.traffic.clone(), &request), self.routes.clone());
            async move { Ok::<_, Infallible>(exchange.respond(routes.answer(request.map(Body::new)).await)) }
        });
        let stream = TokioIo::new(TimedStream { stream, timeout: self.idle_timeout, stall: None });
        // The time for a request's head runs from the end of the last response, so it also ends an idle connection.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle_timeout)
            .serve_connection(stream, service);
        let mut connection = pin!(connection);
        loop {
            match timeout(TICK, select(connection.as_mut(), pin!(stopping.changed()))).await {
                Ok(Either::Left((result, _))) => return result,
                Ok(Either::Right(_)) => break,
                // Other clients may be waiting for its place.
                Err(_) if self.traffic.slots.available_permits() == 0 && client.idle_time() >= TICK => break,
                Err(_) => {}
            }
        }
        connection.as_mut().graceful_shutdown();
        connection.await
    }
}

/// A stream whose writes fail once the client has read nothing for `timeout`.
struct TimedStream {
    stream: TcpStream,
    timeout: Duration,
    /// When the stall began, and the timer for the next try.
    stall: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl TimedStream {
    /// The kernel calls a socket writable only when a third of its buffer is free, which can take a slow reader
    /// minutes. A write succeeds as soon as there is any room, so one is tried at each tick.
    fn poll_stalled(&mut self, context: &mut Context<'_>, parts: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        let (since, timer) = self.stall.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(TICK))));
        loop {
            ready!(timer.as_mut().poll(context));
            match rustix::io::writev(&self.stream, parts) {
                Err(Errno::AGAIN) if since.elapsed() < self.timeout => timer.as_mut().reset(Instant::now() + TICK),
                Err(Errno::AGAIN) => return Poll::Ready(Err(io::ErrorKind::TimedOut.into())),
                written => return Poll::Ready(written.map_err(Into::into)),
            }
        }
    }
}

impl AsyncRead for TimedStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, to: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, to)
    }
}

impl AsyncWrite for TimedStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = match Pin::new(&mut self.stream).poll_write_vectored(context, parts) {
            Poll::Ready(written) => written,
            Poll::Pending => ready!(self.poll_stalled(context, parts)),
        };
        self.stall = None;
        Poll::Ready(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
