//! Blocking calls on the objects below one prefix of an S3 bucket.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path as Key;
use object_store::{
    Attribute, Attributes, ClientOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions, RetryConfig, UpdateVersion,
    WriteMultipart,
};
use tokio::runtime::Runtime;

use crate::model::{Context, Error, Result, path};
use crate::store::{headers, http};
use crate::sys::env;

const INSTANCE_ROLE: &str = "ROCKPKG_S3_INSTANCE_ROLE";
const PART_SIZE: u64 = 16 << 20;
/// S3 copies no larger object in one request.
const LARGEST_COPY: u64 = 5 << 30;

pub struct Client {
    pub url: String,
    /// Where anyone can read the prefix, if the bucket allows it.
    pub public_url: String,
    prefix: String,
    store: AmazonS3,
    runtime: Arc<Runtime>,
}

/// The first of these variables that is set.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| env::var(name))
}

/// Without keys, the S3 crate would query the machine's metadata service, so that is opt-in.
fn with_credentials() -> Result<AmazonS3Builder> {
    let builder = match (env::var("AWS_ACCESS_KEY_ID"), env::var("AWS_SECRET_ACCESS_KEY")) {
        (Some(id), Some(secret)) => {
            let builder = AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(secret);
            env::var("AWS_SESSION_TOKEN").into_iter().fold(builder, AmazonS3Builder::with_token)
        }
        _ if env::var(INSTANCE_ROLE).is_some_and(|value| ["1", "true"].contains(&value.as_str())) => {
            AmazonS3Builder::from_env()
        }
        _ => {
            return Err(Error::input("there are no credentials for S3").help(format!(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or {INSTANCE_ROLE}=1 to use this machine's role"
            )));
        }
    };
    Ok(env::var("AWS_METADATA_ENDPOINT").into_iter().fold(builder, AmazonS3Builder::with_metadata_endpoint))
}

fn attributes(path: &str, bytes: &[u8]) -> Attributes {
    Attributes::from_iter([
        (Attribute::CacheControl, headers::cache_control(path)),
        (Attribute::ContentType, headers::content_type_of(path, bytes)),
    ])
}

impl Client {
    pub fn new(url: &str) -> Result<Self> {
        let rest = url.trim_start_matches("s3://").trim_end_matches('/');
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if !path::stays_inside(rest) || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
            return Err(
                Error::input(format!("`{url}` does not name a bucket")).help("write it like s3://bucket/prefix")
            );
        }
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let endpoint = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let endpoint = endpoint
            .map_or_else(|| format!("https://s3.{region}.amazonaws.com"), |url| url.trim_end_matches('/').into());
        let options = ClientOptions::new().with_allow_http(endpoint.starts_with("http://"));
        let store = with_credentials()?
            .with_bucket_name(bucket)
            .with_region(region)
            .with_endpoint(&endpoint)
            .with_client_options(options.with_timeout_disabled().with_read_timeout(Duration::from_secs(300)))
            .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() })
            .build()?;
        Ok(Self {
            url: format!("s3://{rest}"),
            public_url: format!(
                "{}/{}",
                http::shown(&endpoint).trim_end_matches('/'),
                percent_encoding::utf8_percent_encode(rest, http::UNSAFE_IN_PATHS)
            ),
            prefix: prefix.into(),
            store,
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?.into(),
        })
    }

    fn key(&self, path: &str) -> Result<Key> {
        // `Key::from` would encode `~`, which versions have.
        Key::parse(path::join(&self.prefix, path)).map_err(|error| Error::from_cause(&error))
    }

    fn failed(&self, path: &str, error: object_store::Error) -> Error {
        let said = error.to_string();
        let is_denied = said.contains("403 Forbidden") && (said.contains(">AccessDenied<") || !said.contains("<Code>"));
        Error::from(error)
            .denied_if(is_denied)
            .within(format!("{}/{path}", self.url))
            .help("check the bucket's name, the credentials' rights, and AWS_ENDPOINT_URL")
    }

    /// An object's bytes, size and version.
    pub fn get(&self, path: &str) -> Result<Option<(impl Read + Send + use<>, u64, UpdateVersion)>> {
        let found = match self.runtime.block_on(self.store.get(&self.key(path)?)) {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            other => other.map_err(|error| self.failed(path, error))?,
        };
        let (size, version) =
            (found.meta.size, UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() });
        let (mut stream, runtime) = (found.into_stream(), self.runtime.clone());
        let chunks = std::iter::from_fn(move || runtime.block_on(stream.next()))
            .map(|chunk| chunk.map(Vec::from).map_err(io::Error::other));
        Ok(Some((Chunks { chunks, current: Cursor::default() }, size, version)))
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        match self.runtime.block_on(self.store.head(&self.key(path)?)) {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            other => other.map(|_| true).map_err(|error| self.failed(path, error)),
        }
    }

    /// `None` if the mode's condition does not hold.
    pub fn put(&self, path: &str, bytes: Vec<u8>, mode: PutMode) -> Result<Option<UpdateVersion>> {
        let is_update = matches!(mode, PutMode::Update(_));
        let options = PutOptions { mode, attributes: attributes(path, &bytes), ..PutOptions::default() };
        match self.runtime.block_on(self.store.put_opts(&self.key(path)?, bytes.into(), options)) {
            Ok(stored) => Ok(Some(stored.into())),
            Err(object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. }) => Ok(None),
            Err(object_store::Error::NotFound { .. }) if is_update => Ok(None),
            Err(error) => Err(self.failed(path, error)),
        }
    }

    pub fn upload(&self, path: &str, mut input: impl Read, size: u64) -> Result<()> {
        // An upload has at most 10,000 parts.
        let part_size = PART_SIZE.max(size.div_ceil(10_000));
        let mut next_part = || -> Result<Vec<u8>> {
            let mut part = Vec::with_capacity(part_size.min(size) as usize);
            input.by_ref().take(part_size).read_to_end(&mut part).context(|| path)?;
            Ok(part)
        };
        if size <= part_size {
            return self.put(path, next_part()?, PutMode::Overwrite).map(drop);
        }
        let failed = |error| self.failed(path, error);
        let upload = self
            .runtime
            .block_on(self.store.put_multipart_opts(&self.key(path)?, attributes(path, &[]).into()))
            .map_err(failed)?;
        let mut upload = WriteMultipart::new_with_chunk_size(upload, part_size as usize);
        let sent = (0..size.div_ceil(part_size)).try_for_each(|_| {
            let part = next_part()?;
            self.runtime
                .block_on(async { upload.wait_for_capacity(2).await.map(|()| upload.put(part.into())) })
                .map_err(failed)
        });
        match sent {
            Ok(()) => self.runtime.block_on(upload.finish()).map(drop).map_err(failed),
            Err(error) => self.runtime.block_on(upload.abort()).map_or(Err(error.clone()), |()| Err(error)),
        }
    }

    /// Within the bucket, without the bytes passing through this machine if S3 allows that.
    pub fn copy(&self, from: &str, to: &str) -> Result<()> {
        let (source, failed) = (self.key(from)?, |error| self.failed(from, error));
        if self.runtime.block_on(self.store.head(&source)).map_err(failed)?.size <= LARGEST_COPY {
            return self.runtime.block_on(self.store.copy(&source, &self.key(to)?)).map_err(failed);
        }
        let (input, size, _) = self.get(from)?.ok_or_else(|| Error::job(format!("{}/{from} is missing", self.url)))?;
        self.upload(to, input, size)
    }

    pub fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        let start = self.key(folder)?;
        let objects: Vec<_> = self
            .runtime
            .block_on(self.store.list(Some(&start)).try_collect())
            .map_err(|error| self.failed(folder, error))?;
        let prefix = path::join(&self.prefix, "");
        Ok(objects
            .into_iter()
            .filter_map(|object| Some((object.location.as_ref().strip_prefix(&prefix)?.into(), object.size)))
            .collect())
    }

    pub fn delete(&self, paths: &[String]) -> Result<()> {
        let keys = paths.iter().map(|path| self.key(path)).collect::<Result<Vec<_>>>()?;
        let deleted = self.store.delete_stream(futures_util::stream::iter(keys).map(Ok).boxed());
        self.runtime.block_on(deleted.try_collect::<Vec<_>>()).map(drop).map_err(|error| self.failed("", error))
    }
}

struct Chunks<I> {
    chunks: I,
    current: Cursor<Vec<u8>>,
}

impl<I: Iterator<Item = io::Result<Vec<u8>>>> Read for Chunks<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Some(chunk) = self.chunks.next() else { return Ok(0) };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}
