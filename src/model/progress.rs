//! What a job tells the user while it runs.

use std::time::Duration;

pub enum Event<'a> {
    /// A new phase begins, which ends the previous one.
    Phase {
        name: &'a str,
        steps: usize,
    },
    /// A new phase that is measured in bytes.
    BytesToDo {
        name: &'a str,
        bytes: u64,
    },
    BytesDone(u64),
    /// The phase ends with none after it, since another program is about to use the terminal.
    Pause,
    Started {
        step: &'a str,
    },
    /// A step is still running, and has done this part of its work if that is known.
    Running {
        step: &'a str,
        part: Option<f64>,
    },
    /// With `took` as `None`, the step is counted but gets no line of its own.
    Finished {
        step: &'a str,
        outcome: &'a str,
        took: Option<Duration>,
    },
    /// Whole lines that a step's programs printed. With no `step`, the lines name theirs.
    Output {
        step: Option<&'a str>,
        lines: &'a str,
    },
    Note(&'a str),
    Warning(&'a str),
}

/// For work whose messages the user has had, or will have.
pub struct Silent;

impl Progress for Silent {
    fn report(&self, _: Event<'_>) {}
}

pub trait Progress: Sync {
    fn report(&self, event: Event<'_>);

    /// Whether it wants `Event::Output`.
    fn is_verbose(&self) -> bool {
        false
    }

    fn phase(&self, name: &str, steps: usize) {
        self.report(Event::Phase { name, steps });
    }

    fn pause(&self) {
        self.report(Event::Pause);
    }

    fn tick(&self) {
        self.report(Event::Finished { step: "", outcome: "", took: None });
    }

    fn note(&self, text: &str) {
        self.report(Event::Note(text));
    }

    fn warn(&self, text: &str) {
        self.report(Event::Warning(text));
    }
}
