//! A static HTTP server on loopback that logs its requests, and can be told to misbehave.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::ports::reserve_ports;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As it was sent, with its query and percent signs.
    pub target: String,
    /// Decoded, with no query and no slash in front.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
}

/// What a hook wants done with a request.
pub enum Reply {
    /// Serve the file, and honour `Range`.
    Normal,
    /// Serve all of the file, whatever `Range` asks for.
    IgnoreRange,
    /// Promise the whole answer, and close after this many bytes of it.
    CutOff(usize),
    /// Serve another path of the folder.
    File(String),
    Body(Vec<u8>),
    Status(u16),
    /// 503, with these header lines.
    Unavailable(&'static str),
    Redirect(String),
    /// Close without an answer.
    HangUp,
}

type Hook = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct State {
    folder: PathBuf,
    log: Mutex<Vec<Request>>,
    hook: Mutex<Hook>,
    stopped: AtomicBool,
}

/// Stops when it is dropped.
pub struct Server {
    address: SocketAddr,
    state: Arc<State>,
}

impl Server {
    /// The folder need not exist yet.
    pub fn start(folder: &Path) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", reserve_ports(1))).unwrap();
        let hook: Hook = Arc::new(|_| Reply::Normal);
        let state = State { folder: folder.into(), log: Mutex::default(), hook: hook.into(), stopped: false.into() };
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::new(state) };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.stopped.load(Ordering::SeqCst)) {
                let state = state.clone();
                std::thread::spawn(move || state.answer(stream));
            }
        });
        server
    }

    /// With no slash at the end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the hook, which sees each request before it is answered.
    pub fn on_request(&self, hook: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.state.hook.lock().unwrap() = Arc::new(hook);
    }

    pub fn behave(&self) {
        self.on_request(|_| Reply::Normal);
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let mut words = first.split(' ').map(String::from);
    let (method, target) = (words.next()?, words.next()?);
    let path = percent_encoding::percent_decode_str(target.split('?').next()?.trim_start_matches('/'));
    let path = path.decode_utf8_lossy().into_owned();
    let header = |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    Some(Request { method, target, path, headers: lines.filter_map(header).collect() })
}

/// A status, more header lines, and a body.
type Response = (u16, String, Vec<u8>);

impl State {
    fn file(&self, path: &str, range: Option<&String>) -> Response {
        let inside = !path.split('/').any(|part| part == "..");
        let path = self.folder.join(path.trim_start_matches('/'));
        let path = if path.is_dir() { path.join("index.html") } else { path };
        let Some(bytes) = inside.then(|| std::fs::read(&path).ok()).flatten() else {
            return (404, String::new(), Vec::new());
        };
        let is_page = path.extension().is_some_and(|extension| extension == "html");
        let kind = format!("Content-Type: {}\r\n", if is_page { "text/html" } else { "application/octet-stream" });
        let size = bytes.len();
        let bounds = range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')).and_then(|(start, last)| {
            Some((start.parse::<usize>().ok()?, last.parse().map_or(size, |last: usize| size.min(last + 1))))
        });
        match bounds {
            None => (200, kind, bytes),
            Some((start, end)) if start >= end => (416, format!("Content-Range: bytes */{size}\r\n"), Vec::new()),
            Some((start, end)) => {
                (206, format!("{kind}Content-Range: bytes {start}-{}/{size}\r\n", end - 1), bytes[start..end].into())
            }
        }
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let Some(request) = read_request(&stream) else { return Ok(()) };
        self.log.lock().unwrap().push(request.clone());
        let hook = self.hook.lock().unwrap().clone();
        let (reply, range) = (hook(&request), request.headers.get("range"));
        let limit = if let Reply::CutOff(limit) = reply { limit } else { usize::MAX };
        let (status, headers, body) = match reply {
            Reply::Normal | Reply::CutOff(_) => self.file(&request.path, range),
            Reply::IgnoreRange => self.file(&request.path, None),
            Reply::File(path) => self.file(&path, range),
            Reply::Body(body) => (200, String::new(), body),
            Reply::Status(status) => (status, String::new(), Vec::new()),
            Reply::Unavailable(headers) => (503, format!("{headers}\r\n"), Vec::new()),
            Reply::Redirect(location) => (302, format!("Location: {location}\r\n"), Vec::new()),
            Reply::HangUp => return Ok(()),
        };
        let length = body.len();
        let head = format!("HTTP/1.1 {status} Test\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n");
        stream.write_all(head.as_bytes())?;
        if request.method != "HEAD" {
            stream.write_all(&body[..length.min(limit)])?;
        }
        Ok(())
    }
}
