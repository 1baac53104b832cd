//! What a job tells the user while it runs.

use std::time::Duration;

pub enum Event<'a> {
    /// A phase of `steps` steps begins, and the last phase is over.
    Phase {
        name: &'a str,
        steps: usize,
    },
    Started {
        step: &'a str,
    },
    /// `took` is `None` for steps too many or too quick to deserve a line each.
    Finished {
        step: &'a str,
        outcome: &'a str,
        took: Option<Duration>,
    },
    Note(&'a str),
    Warning(&'a str),
}

pub trait Progress: Sync {
    fn tell(&self, event: Event<'_>);

    fn phase(&self, name: &str, steps: usize) {
        self.tell(Event::Phase { name, steps });
    }

    fn tick(&self) {
        self.tell(Event::Finished { step: "", outcome: "", took: None });
    }

    fn note(&self, text: &str) {
        self.tell(Event::Note(text));
    }

    fn warn(&self, text: &str) {
        self.tell(Event::Warning(text));
    }
}
