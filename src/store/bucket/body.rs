//! An object's bytes as a stream, which goes on after a cut.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use reqwest::{Method, StatusCode};

use super::answer::Answer;
use super::connection::{Connection, Delivery, Request};
use crate::model::{Error, Result};
use crate::store::http::{Attempts, Failure};

pub struct Body {
    connection: Arc<Connection>,
    path: String,
    etag: String,
    position: u64,
    input: Box<dyn Read + Send>,
}

fn input(answer: Answer) -> Box<dyn Read + Send> {
    match answer.stream {
        Some(stream) => Box::new(stream),
        None => Box::new(Cursor::new(answer.body)),
    }
}

impl Body {
    pub fn new(connection: Arc<Connection>, path: &str, answer: Answer) -> Self {
        Self { connection, path: path.into(), etag: answer.etag(), position: 0, input: input(answer) }
    }

    fn resume(&mut self, attempts: &mut Attempts, cut: &io::Error) -> Result<()> {
        let headers = vec![("range", format!("bytes={}-", self.position))];
        let request = Request { headers, ..Request::new(Method::GET, &self.path) };
        let action = self.connection.action(&request);
        self.connection.backoff.wait_to(attempts, &action, Failure::of_transport(cut, true))?;
        let answer = self.connection.expect(&request, Delivery::default())?;
        if answer.etag() != self.etag {
            return Err(
                Error::job(format!("cannot {action}: it was replaced meanwhile")).help("run the same command again")
            );
        }
        let repeated = if answer.status == StatusCode::PARTIAL_CONTENT { 0 } else { self.position };
        self.input = input(answer);
        Ok(io::copy(&mut self.input.by_ref().take(repeated), &mut io::sink()).map(drop)?)
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut attempts = Attempts::default();
        loop {
            match self.input.read(buffer) {
                Ok(count) => {
                    self.position += count as u64;
                    return Ok(count);
                }
                Err(cut) => self.resume(&mut attempts, &cut)?,
            }
        }
    }
}
