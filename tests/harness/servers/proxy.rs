//! A proxy on loopback that stands in for one HTTP server, and drops, delays or repeats some of its requests.
//!
//! ```ignore
//! let proxy = Proxy::start(&server.url());
//! proxy.disturb(seed, 0.1);
//! mirror_of(proxy.url()).run().ok();
//! println!("{}", proxy.counts());
//! ```

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::http::Request;
use super::ports::reserve_ports;
use super::s3::read_request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The server never sees the request.
    DropRequest,
    /// The server acts, and the client gets no answer.
    DropAnswer,
    /// The client gets half of the answer's body, or half of its head if it has none.
    CutAnswer,
    /// The request waits, so that later ones pass it.
    Delay,
    /// The server gets the request twice, and the client gets the second answer.
    Repeat,
}

impl Fault {
    pub const ALL: [Self; 5] = [Self::DropRequest, Self::DropAnswer, Self::CutAnswer, Self::Delay, Self::Repeat];
}

const DELAY: Duration = Duration::from_millis(150);

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub requests: usize,
    pub faults: BTreeMap<Fault, usize>,
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let faults: usize = self.faults.values().sum();
        write!(formatter, "{faults} faults in {} requests: {:?}", self.requests, self.faults)
    }
}

type Hook = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

struct State {
    server: String,
    hook: Mutex<Hook>,
    counts: Mutex<Counts>,
    stopped: AtomicBool,
}

/// Stops when it is dropped.
pub struct Proxy {
    address: SocketAddr,
    state: Arc<State>,
}

impl Proxy {
    /// `server` is `http://HOST:PORT`. Requests pass unharmed until `disturb` or `on_request` is called.
    pub fn start(server: &str) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", reserve_ports(1))).unwrap();
        let (server, hook): (_, Hook) = (server.trim_start_matches("http://").into(), Box::new(|_| None));
        let state = Arc::new(State { server, hook: hook.into(), counts: Mutex::default(), stopped: false.into() });
        let proxy = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.stopped.load(Ordering::SeqCst)) {
                let state = state.clone();
                std::thread::spawn(move || state.pass_on(&client));
            }
        });
        proxy
    }

    /// To be used in place of the server's, with no slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the hook, which chooses each request's fault.
    pub fn on_request(&self, hook: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.state.hook.lock().unwrap() = Box::new(hook);
    }

    /// Gives a share of the requests a fault. It follows from the seed, the method, the path and how often those
    /// came before, so the order of parallel requests does not change it.
    pub fn disturb(&self, seed: u64, share: f64) {
        let mut seen = HashMap::<String, u32>::new();
        self.on_request(move |request| {
            let name = format!("{} {}", request.method, request.path);
            let times = *seen.entry(name.clone()).and_modify(|times| *times += 1).or_default();
            let random = xxh3_64_with_seed(format!("{name} {times}").as_bytes(), seed);
            (random as f64 / u64::MAX as f64 <= share).then(|| Fault::ALL[random as usize % Fault::ALL.len()])
        });
    }

    pub fn counts(&self) -> Counts {
        self.state.counts.lock().unwrap().clone()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn pass_on(&self, mut client: &TcpStream) -> io::Result<()> {
        let Some((request, bytes)) = read_request(&mut BufReader::new(client), "/") else { return Ok(()) };
        let fault = self.hook.lock().unwrap()(&request);
        let mut counts = self.counts.lock().unwrap();
        counts.requests += 1;
        if let Some(fault) = fault {
            *counts.faults.entry(fault).or_default() += 1;
        }
        drop(counts);

        match fault {
            Some(Fault::DropRequest) => return Ok(()),
            Some(Fault::Delay) => std::thread::sleep(DELAY),
            Some(Fault::Repeat) => drop(self.ask(&bytes)?),
            _ => {}
        }
        let answer = self.ask(&bytes)?;
        let head = answer.windows(4).position(|four| four == b"\r\n\r\n").map_or(0, |end| end + 4);
        let length = match fault {
            Some(Fault::DropAnswer) => 0,
            Some(Fault::CutAnswer) if head == answer.len() => head / 2,
            Some(Fault::CutAnswer) => head.midpoint(answer.len()),
            _ => answer.len(),
        };
        client.write_all(&answer[..length])
    }

    /// The request goes on as it came, so that its signature holds. The server is told to close, which ends its answer.
    fn ask(&self, request: &[u8]) -> io::Result<Vec<u8>> {
        let (first_line, rest) = request.split_at(request.iter().position(|byte| *byte == b'\n').unwrap() + 1);
        let (mut server, mut answer) = (TcpStream::connect(&self.server)?, Vec::new());
        server.write_all(&[first_line, b"Connection: close\r\n", rest].concat())?;
        server.read_to_end(&mut answer)?;
        Ok(answer)
    }
}
