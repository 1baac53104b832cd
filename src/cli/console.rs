//! Progress, on standard error: a bar on a terminal, and plain lines anywhere else.

#![expect(clippy::disallowed_methods, reason = "progress is printed here")]

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::model::{Event, Progress, wording};
use crate::sys::env;

pub struct Console {
    has_bar: bool,
    is_verbose: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bar: Option<ProgressBar>,
    steps: usize,
    done: usize,
    running: BTreeSet<String>,
}

impl State {
    fn line(&self, text: &str) {
        // A closed standard error must not stop a publish.
        let write = || drop(writeln!(std::io::stderr().lock(), "{text}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn update_bar(&self) {
        if let Some(bar) = &self.bar {
            bar.set_position(self.done as u64);
            bar.set_message(wording::list(&self.running, ", "));
        }
    }
}

impl Console {
    pub fn new(is_verbose: bool) -> Self {
        let is_plain = is_verbose || env::is_present("CI") || env::var("TERM").is_some_and(|name| name == "dumb");
        Self { has_bar: std::io::stderr().is_terminal() && !is_plain, is_verbose, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn close(&self) {
        if let Some(bar) = self.state().bar.take() {
            bar.finish_and_clear();
        }
    }
}

/// For the server's logs, whose threads must hold no lock of the console while a reader stalls them.
pub fn print_lines(lines: &str) -> std::io::Result<()> {
    std::io::stderr().write_all(lines.as_bytes())
}

fn new_bar(name: &str, steps: usize) -> ProgressBar {
    let layout = match steps {
        0 => "{prefix:>9.bold} {spinner} {elapsed}",
        _ => "{prefix:>9.bold} [{bar:24.green}] {pos}/{len} {elapsed} {wide_msg}",
    };
    let style = ProgressStyle::with_template(layout).expect("the layouts are valid").progress_chars("=> ");
    let bar = ProgressBar::new(steps as u64).with_style(style).with_prefix(name.to_owned());
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

impl Progress for Console {
    fn is_verbose(&self) -> bool {
        self.is_verbose
    }

    fn report(&self, event: Event<'_>) {
        if matches!(event, Event::Phase { .. } | Event::Pause) {
            self.close();
        }
        let mut state = self.state();
        let indented = |text: &str| wording::excerpt(text).replace('\n', "\n  ");
        match event {
            Event::Phase { name, steps } => {
                *state = State { bar: self.has_bar.then(|| new_bar(name, steps)), steps, ..State::default() };
                if !self.has_bar && steps > 0 {
                    state.line(&format!("{name}: {steps} to do"));
                }
            }
            Event::Pause => {}
            Event::Started { step } => {
                state.running.insert(step.into());
                if !self.has_bar {
                    state.line(&format!("started {step}"));
                }
            }
            Event::Finished { step, outcome, took } => {
                state.done += 1;
                state.running.remove(step);
                if let Some(took) = took {
                    state.line(&format!(
                        "[{}/{}] {outcome} {step} in {:.1} s",
                        state.done,
                        state.steps,
                        took.as_secs_f64()
                    ));
                }
            }
            Event::Output { step, lines } => {
                let lead = step.map(|step| format!("{step} | ")).unwrap_or_default();
                state.line(&wording::list(lines.lines().map(|line| format!("{lead}{line}")), "\n"));
            }
            Event::Note(text) => state.line(&format!("note: {}", indented(text))),
            Event::Warning(text) => state.line(&format!("warning: {}", indented(text))),
        }
        state.update_bar();
    }
}
