//! The one error type: what went wrong, where in the user's file, and how to mend it.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use super::wording::excerpt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault it is, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Input,
    Job,
    Interrupted,
}

/// A file that the user wrote, kept so that errors can quote it.
#[derive(Debug)]
pub struct SourceText {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub file: Arc<SourceText>,
    pub range: Range<usize>,
}

/// The recipe that an error is about, so that its help can name the commands that look inside.
#[derive(Clone, Debug)]
pub struct Subject {
    pub step: Step,
    pub recipe: String,
    pub target: Option<&'static str>,
    pub root: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Build,
    /// Splitting its files into packages, or auditing those.
    Split,
    Test,
    /// A test whose failure is known only from the cache.
    RecordedTest,
}

/// Its texts may quote input of any length, so each is shortened.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub fault: Fault,
    /// True if a stored file is missing or corrupt; false if it merely could not be read.
    pub is_damage: bool,
    /// True if a server knew the credentials, and they lack a right.
    pub is_denied: bool,
    pub message: String,
    pub help: Option<String>,
    pub span: Option<Span>,
    /// Text shown as it is, such as the end of a log.
    pub quote: Option<String>,
    /// The individual errors under this heading.
    pub parts: Vec<Error>,
    pub subject: Option<Subject>,
}

impl Error {
    fn new(fault: Fault, message: String) -> Self {
        Self(Box::new(Details {
            fault,
            is_damage: false,
            is_denied: false,
            message: excerpt(&message),
            help: None,
            span: None,
            quote: None,
            parts: Vec::new(),
            subject: None,
        }))
    }

    /// Wrong usage or input: trying again unchanged cannot work.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(Fault::Input, message.into())
    }

    pub fn job(message: impl Into<String>) -> Self {
        Self::new(Fault::Job, message.into())
    }

    pub fn damage(message: impl Into<String>) -> Self {
        Self::job(message).into_damage()
    }

    pub fn into_damage(mut self) -> Self {
        self.0.is_damage = true;
        self
    }

    pub fn denied_if(mut self, is_denied: bool) -> Self {
        self.0.is_denied = is_denied;
        self
    }

    pub fn interrupted() -> Self {
        Self::new(Fault::Interrupted, "interrupted".into()).help("run the same command again to go on from here")
    }

    /// Several problems under one heading. It is the input's fault only if each of them is.
    pub fn many(message: impl Into<String>, parts: Vec<Error>) -> Self {
        let all_input = parts.iter().all(|part| part.fault == Fault::Input);
        let mut error = Self::new(if all_input { Fault::Input } else { Fault::Job }, message.into());
        error.0.parts = parts;
        error
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(excerpt(&help.into()));
        self
    }

    /// Sets the span, unless the error already has one.
    pub fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    pub fn quote(mut self, text: impl Into<String>) -> Self {
        self.0.quote = Some(excerpt(&text.into()));
        self
    }

    /// Sets the subject, unless the error already has one.
    pub fn about(mut self, subject: Subject) -> Self {
        self.0.subject.get_or_insert(subject);
        self
    }

    pub fn blame_input(mut self) -> Self {
        self.0.fault = Fault::Input;
        self
    }

    pub fn blame_job(mut self) -> Self {
        self.0.fault = Fault::Job;
        self
    }

    pub fn within(mut self, what: impl Display) -> Self {
        self.0.message = excerpt(&format!("{what}: {}", self.message));
        self
    }

    /// An error from another crate, with the causes that its own message leaves out.
    pub fn from_cause(error: &dyn std::error::Error) -> Self {
        let mut message = error.to_string();
        let mut cause = error.source();
        while let Some(inner) = cause {
            let text = inner.to_string();
            if !message.contains(&text) {
                message = format!("{message}: {text}");
            }
            cause = inner.source();
        }
        Self::job(message)
    }
}

/// Turns damage into `None`.
pub fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_damage => Ok(None),
        other => other.map(Some),
    }
}

impl std::ops::Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        let converted = Self::from_cause(&error);
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => {
                converted.help("free some space, then run the same command again")
            }
            _ => converted,
        }
    }
}

/// Lets our errors pass through `Read` and `Write` with their help and span.
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

macro_rules! convert_from {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Error {
            fn from(error: $kind) -> Self {
                Self::from_cause(&error)
            }
        }
    )*};
}

convert_from!(serde_json::Error, walkdir::Error, rpm::Error, pgp::errors::Error, object::Error);
convert_from!(reqwest::Error, zip::result::ZipError, quick_xml::Error, minijinja::Error);

pub trait Context<T> {
    /// Puts what was being done in front of the error's message.
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().within(what()))
    }
}
