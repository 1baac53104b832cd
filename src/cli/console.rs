//! Progress, on standard error: a bar on a terminal, and plain lines anywhere else.

#![expect(clippy::disallowed_methods, reason = "progress is printed here")]

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::model::{Event, Progress, wording};
use crate::sys::env;

/// Without a bar, a phase gets its first line of progress after this long, and later ones less and less often.
const FIRST_LINE: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// A guess at the time left is worth nothing before this.
const FIRST_ESTIMATE: Duration = Duration::from_secs(3);
const BAR_LENGTH: f64 = 1000.0;

pub struct Console {
    has_bar: bool,
    is_verbose: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bar: Option<ProgressBar>,
    name: String,
    started: Option<Instant>,
    next_line: Duration,
    /// In steps or in bytes.
    total: u64,
    done: u64,
    is_in_bytes: bool,
    /// Each with the part of its work that it has done.
    running: BTreeMap<String, f64>,
}

impl State {
    fn line(&self, text: &str) {
        // A closed standard error must not stop a publish.
        let write = || drop(writeln!(std::io::stderr().lock(), "{text}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn part_done(&self) -> f64 {
        ((self.done as f64 + self.running.values().sum::<f64>()) / self.total as f64).min(1.0)
    }

    /// The time left assumes that the rest goes as fast as what is done.
    fn summary(&self, elapsed: Duration) -> String {
        let [done, total] =
            [self.done, self.total].map(|n| if self.is_in_bytes { wording::size(n) } else { n.to_string() });
        let (part, mut text) = (self.part_done(), format!("{done} of {total}"));
        if elapsed >= FIRST_ESTIMATE && part >= 0.01 {
            let left = elapsed.mul_f64((1.0 - part) / part).max(Duration::from_secs(1));
            text += &format!(", {:.0}%, about {} left", part * 100.0, HumanDuration(left));
        }
        if self.running.is_empty() { text } else { format!("{text}: {}", wording::some_of(self.running.keys(), 4)) }
    }

    fn show_progress(&mut self) {
        let Some(elapsed) = self.started.filter(|_| self.done < self.total).map(|started| started.elapsed()) else {
            return;
        };
        if let Some(bar) = &self.bar {
            bar.set_position((self.part_done() * BAR_LENGTH) as u64);
            bar.set_message(self.summary(elapsed));
        } else if elapsed >= self.next_line {
            self.next_line = elapsed + elapsed.min(LONGEST_SILENCE);
            self.line(&format!("{}: {}", self.name, self.summary(elapsed)));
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

    fn begin(&self, name: &str, total: u64, is_in_bytes: bool) -> State {
        let (bar, name, started) = (self.has_bar.then(|| new_bar(name, total)), name.into(), Some(Instant::now()));
        State { bar, name, started, next_line: FIRST_LINE, total, is_in_bytes, ..State::default() }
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

fn new_bar(name: &str, total: u64) -> ProgressBar {
    let layout = match total {
        0 => "{prefix:>9.bold} {spinner} {elapsed}",
        _ => "{prefix:>9.bold} [{bar:24.green}] {elapsed} {wide_msg}",
    };
    let style = ProgressStyle::with_template(layout).expect("the layouts are valid").progress_chars("=> ");
    let bar = ProgressBar::new(BAR_LENGTH as u64).with_style(style).with_prefix(name.to_owned());
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

impl Progress for Console {
    fn is_verbose(&self) -> bool {
        self.is_verbose
    }

    fn report(&self, event: Event<'_>) {
        if matches!(event, Event::Phase { .. } | Event::BytesToDo { .. } | Event::Pause) {
            self.close();
        }
        let mut state = self.state();
        let indented = |text: &str| wording::excerpt(text).replace('\n', "\n  ");
        match event {
            Event::Phase { name, steps } => {
                *state = self.begin(name, steps as u64, false);
                if !self.has_bar && steps > 0 {
                    state.line(&format!("{name}: {steps} to do"));
                }
            }
            Event::BytesToDo { name, bytes } => *state = self.begin(name, bytes, true),
            Event::BytesDone(bytes) => state.done += bytes,
            Event::Pause => state.started = None,
            Event::Running { step, part } => {
                state.running.get_mut(step).zip(part).into_iter().for_each(|(known, part)| *known = part);
            }
            Event::Started { step } => {
                state.running.insert(step.into(), 0.0);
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
                        state.total,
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
        state.show_progress();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_counts_the_parts_of_running_steps() {
        let state = State { total: 4, done: 1, running: [("a".into(), 0.6)].into(), ..State::default() };
        assert_eq!(state.summary(Duration::from_secs(120)), "1 of 4, 40%, about 3 minutes left: a");
        assert_eq!(state.summary(Duration::from_secs(1)), "1 of 4: a");
        assert_eq!(State { total: 4, ..State::default() }.summary(Duration::from_secs(120)), "0 of 4");
    }
}
