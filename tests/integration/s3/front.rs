//! A server on loopback whose answers a test writes, mostly by asking the real S3 server.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;

use crate::harness::s3::{Bucket, read_request};
use crate::harness::{Request, reserve_ports};

#[derive(Clone)]
pub struct Exchange {
    /// Its path is relative to the bucket's prefix.
    pub request: Request,
    head: String,
    pub body: Vec<u8>,
    server: String,
}

impl Exchange {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name).map(String::as_str)
    }

    pub fn is(&self, method: &str, ending: &str) -> bool {
        self.request.method == method && self.request.path.ends_with(ending)
    }

    pub fn is_write(&self) -> bool {
        !["GET", "HEAD"].contains(&self.request.method.as_str())
    }

    pub fn is_conditional(&self) -> bool {
        self.header("if-match").or(self.header("if-none-match")).is_some()
    }

    /// The real server's answer.
    pub fn forward(&self) -> Vec<u8> {
        self.ask(&self.head)
    }

    /// The same without these headers and without the signature, for `Bucket::open`.
    pub fn forward_without(&self, headers: &[&str]) -> Vec<u8> {
        let dropped = [headers, &["authorization", "x-amz-security-token"]].concat();
        let Request { method, target, headers, .. } = &self.request;
        let kept = headers.iter().filter(|(name, _)| !dropped.contains(&name.as_str()));
        let kept = String::from_iter(kept.map(|(name, value)| format!("{name}: {value}\r\n")));
        self.ask(&format!("{method} {} HTTP/1.1\r\n{kept}\r\n", target.split("?X-Amz-").next().unwrap()))
    }

    fn ask(&self, head: &str) -> Vec<u8> {
        let (mut server, mut answer) = (TcpStream::connect(&self.server).unwrap(), Vec::new());
        let head = head.replacen("\r\n", "\r\nConnection: close\r\n", 1);
        let _ = server.write_all(&[head.as_bytes(), &self.body].concat());
        let _ = server.read_to_end(&mut answer);
        answer
    }
}

pub fn answer(status: u16, body: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status} Test\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len()).into()
}

/// An error as S3 words it.
pub fn error(status: u16, code: &str) -> Vec<u8> {
    answer(status, &format!("<Error><Code>{code}</Code><Message>Injected.</Message></Error>"))
}

pub struct Front {
    pub url: String,
    bucket_url: String,
}

impl Front {
    pub fn start(bucket: &Bucket, respond: impl Fn(&Exchange) -> Vec<u8> + Send + Sync + 'static) -> Self {
        let (listener, bucket_url) = (TcpListener::bind(("127.0.0.1", reserve_ports(1))).unwrap(), bucket.url());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (server, prefix) = bucket_url.trim_start_matches("http://").split_once('/').unwrap();
        let (server, lead) = (server.to_owned(), format!("/{prefix}/"));
        let serve = Arc::new(move |mut client: TcpStream| {
            let (request, mut head) = read_request(&mut BufReader::new(&client), &lead)?;
            let body = head.split_off(memchr::memmem::find(&head, b"\r\n\r\n")? + 4);
            let exchange = Exchange { request, head: String::from_utf8(head).ok()?, body, server: server.clone() };
            client.write_all(&respond(&exchange)).ok()
        });
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(client));
            }
        });
        Self { url, bucket_url }
    }

    /// Makes the command reach its bucket through this server. Clients still go to the real one.
    pub fn before(&self, mut command: Command) -> Command {
        command.env("AWS_ENDPOINT_URL", &self.url).args(["--base-url", &self.bucket_url]);
        command
    }
}
