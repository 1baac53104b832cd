//! A real S3 server on loopback, one for each test binary. See `rigs/s3-local.sh`.
//!
//! ```ignore
//! require!(&s3::server_program(), "curl");
//! let bucket = Bucket::new();
//! workspace.command().envs(bucket.environment()).args(["repo", "push", &bucket.location()]).run().ok();
//! ```

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use super::http::Request;
use super::ports::reserve_ports;
use crate::harness::files::scratch;
use crate::harness::run::Execute;
use crate::harness::tools;

const RIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs/s3-local.sh");
const KEY: &str = "test-key";
const SECRET: &str = "test-secret";

/// For `require!`.
pub fn server_program() -> String {
    tools::program("weed", "seaweedfs/bin/weed")
}

/// The rig stops when this process ends, which closes its input.
static SERVER: LazyLock<(u16, Child)> = LazyLock::new(|| {
    let port = reserve_ports(8);
    let mut command = Command::new("bash");
    command.arg(RIG).arg(server_program()).arg(scratch().keep()).arg(port.to_string());
    let mut rig = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(rig.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next().unwrap_or_default();
    assert!(first == "ready", "the S3 server did not start:\n{first}\n{}", lines.collect::<Vec<_>>().join("\n"));
    (port, rig)
});

type Hook = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

struct Relay {
    log: Mutex<Vec<Request>>,
    hook: Mutex<Hook>,
    denies_missing_keys: AtomicBool,
}

/// A prefix of its own in a bucket, reached through a relay that logs each request.
pub struct Bucket {
    /// The bucket's name and the prefix.
    path: String,
    port: u16,
    relay: Arc<Relay>,
}

impl Bucket {
    /// One that anyone may read.
    pub fn new() -> Self {
        Self::inside("repo")
    }

    pub fn private() -> Self {
        Self::inside("private")
    }

    /// One that takes requests with no signature.
    pub fn open() -> Self {
        Self::inside("open")
    }

    fn inside(bucket: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        LazyLock::force(&SERVER);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hook: Hook = Arc::new(|_| true);
        let relay = Arc::new(Relay { log: Mutex::default(), hook: hook.into(), denies_missing_keys: false.into() });
        let path = format!("{bucket}/site{}", COUNT.fetch_add(1, Ordering::SeqCst));
        let bucket = Self { path: path.clone(), port: listener.local_addr().unwrap().port(), relay: relay.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (relay, lead) = (relay.clone(), format!("/{path}/"));
                std::thread::spawn(move || relay.pass_on(&client, &lead));
            }
        });
        bucket
    }

    /// For `--out` and `repo push`.
    pub fn location(&self) -> String {
        format!("s3://{}", self.path)
    }

    /// For clients, with no slash at the end.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.path)
    }

    /// The credentials and the endpoint, which every command that names the bucket must get.
    pub fn environment(&self) -> [(&'static str, String); 3] {
        let endpoint = format!("http://127.0.0.1:{}", self.port);
        [("AWS_ACCESS_KEY_ID", KEY.into()), ("AWS_SECRET_ACCESS_KEY", SECRET.into()), ("AWS_ENDPOINT_URL", endpoint)]
    }

    /// To set after `environment`: an identity that may read private buckets, and neither list nor write them.
    pub fn reader(&self) -> [(&'static str, String); 1] {
        [("AWS_ACCESS_KEY_ID", "reader-key".into())]
    }

    /// Likewise, but it may also publish in the public buckets.
    pub fn releaser(&self) -> [(&'static str, String); 1] {
        [("AWS_ACCESS_KEY_ID", "releaser-key".into())]
    }

    /// From now on the reader gets 403 for a missing key, as from Amazon. This server says 404.
    pub fn deny_missing_keys(&self) {
        self.relay.denies_missing_keys.store(true, Ordering::SeqCst);
    }

    /// The requests since the last call. Their paths are relative to the prefix.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.relay.log.lock().unwrap())
    }

    /// The hook sees each request first, and may keep it waiting. If it returns false, the request is lost.
    pub fn on_request(&self, hook: impl Fn(&Request) -> bool + Send + Sync + 'static) {
        *self.relay.hook.lock().unwrap() = Arc::new(hook);
    }

    fn curl() -> Command {
        let mut curl = Command::new("curl");
        curl.args(["-q", "-fsS", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        curl.args(["-u", &format!("{KEY}:{SECRET}"), "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
        curl
    }

    /// Replaces an object behind rockpkg's back.
    pub fn put(&self, path: &str, bytes: &[u8]) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs_err::write(&file, bytes).unwrap();
        let url = format!("http://127.0.0.1:{}/{}/{path}", SERVER.0, self.path);
        Self::curl().arg("--upload-file").arg(file.path()).arg(url).run().ok();
    }

    pub fn get(&self, path: &str) -> Vec<u8> {
        Self::fetch(&format!("/{}/{path}", self.path)).unwrap()
    }

    fn fetch(target: &str) -> Option<Vec<u8>> {
        let answer = Self::curl().arg(format!("http://127.0.0.1:{}{target}", SERVER.0)).output().unwrap();
        answer.status.success().then_some(answer.stdout)
    }

    /// Deletes an object behind rockpkg's back.
    pub fn delete(&self, path: &str) {
        Self::curl().args(["-X", "DELETE", &format!("http://127.0.0.1:{}/{}/{path}", SERVER.0, self.path)]).run().ok();
    }

    /// Every path below the prefix, as the server lists it to curl.
    pub fn paths(&self) -> Vec<String> {
        self.objects().into_iter().map(|(path, _)| path).collect()
    }

    /// Each path with its ETag.
    pub fn objects(&self) -> Vec<(String, String)> {
        let (bucket, prefix) = self.path.split_once('/').unwrap();
        let url = format!("http://127.0.0.1:{}/{bucket}?list-type=2&prefix={prefix}%2F", SERVER.0);
        let list = Self::curl().arg(url).run().ok();
        let list = list.stdout_has("<IsTruncated>false").stdout;
        let text = |rest: &str| rest.split('<').next().unwrap().to_owned();
        let object = |rest: &str| (text(rest), text(rest.split_once("<ETag>").unwrap().1));
        list.split(&format!("<Key>{prefix}/")).skip(1).map(object).collect()
    }
}

impl Relay {
    fn denial(&self, request: &Request) -> Option<String> {
        let error = "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>";
        let (_, body) = [("GET", error), ("HEAD", "")].into_iter().find(|(method, _)| *method == request.method)?;
        let is_denied = self.denies_missing_keys.load(Ordering::SeqCst)
            && request.headers.get("authorization")?.contains("=reader-key/")
            && Bucket::fetch(&request.target).is_none();
        is_denied.then(|| format!("HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
    }

    /// Bytes go on as they came, so their signatures hold.
    fn pass_on(&self, client: &TcpStream, lead: &str) -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", SERVER.0))?;
        let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
        server.set_nodelay(true).and(back.set_nodelay(true))?;
        std::thread::spawn(move || (io::copy(&mut answers, &mut back), back.shutdown(Shutdown::Both)));
        let mut input = BufReader::new(client);
        while let Some((request, bytes)) = read_request(&mut input, lead) {
            self.log.lock().unwrap().push(request.clone());
            if let Some(denial) = self.denial(&request) {
                { client }.write_all(denial.as_bytes())?;
                continue;
            }
            let hook = self.hook.lock().unwrap().clone();
            if !hook(&request) || server.write_all(&bytes).is_err() {
                break;
            }
        }
        server.shutdown(Shutdown::Both)
    }
}

pub fn read_request(input: &mut impl BufRead, lead: &str) -> Option<(Request, Vec<u8>)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        input.read_line(&mut head).ok().filter(|count| *count > 0)?;
    }
    let mut words = head.split(' ').map(String::from);
    let (method, target) = (words.next()?, words.next()?);
    let path = percent_encoding::percent_decode_str(target.split('?').next()?).decode_utf8_lossy();
    let path = path.strip_prefix(lead).unwrap_or(&path).to_owned();
    let header = |line: &str| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let request = Request { method, target, path, headers: head.lines().skip(1).filter_map(header).collect() };
    let length = request.headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let mut bytes = head.into_bytes();
    input.take(length).read_to_end(&mut bytes).ok()?;
    Some((request, bytes))
}
