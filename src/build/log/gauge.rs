//! Tells from a log's lines how far its step has come.

/// What mmdebstrap says as each stage begins, with the part of its time that has then gone by for a root with compilers.
const BOOTSTRAP_STAGES: [(&str, f64); 5] = [
    ("I: downloading packages", 0.02),
    ("I: installing essential packages", 0.06),
    ("I: installing remaining packages", 0.12),
    ("I: cleaning package lists", 0.85),
    ("I: creating tarball", 0.87),
];
const INSTALLING_STAGE: usize = 2;
/// apt starts a line with each of these for each package.
const APT_STEPS: [&str; 3] = ["Get:", "Unpacking ", "Setting up "];

#[derive(Default)]
pub struct Gauge {
    pub part: Option<f64>,
    stage: Option<usize>,
    /// The lines that apt will print in this stage, and those that it has.
    apt_lines: (usize, usize),
}

impl Gauge {
    pub fn read(&mut self, line: &str) {
        if let Some(stage) = BOOTSTRAP_STAGES.iter().position(|(start, _)| line.starts_with(start)) {
            *self = Self { part: Some(BOOTSTRAP_STAGES[stage].1), stage: Some(stage), apt_lines: (0, 0) };
        } else if self.stage == Some(INSTALLING_STAGE) {
            self.read_apt(line);
        } else if self.stage.is_none() {
            self.part = counted(line.strip_prefix("rockpkg: ").unwrap_or(line)).or(of_worker(line)).or(self.part);
        }
    }

    fn read_apt(&mut self, line: &str) {
        let (expected, seen) = &mut self.apt_lines;
        let count =
            line.split_once(" newly installed").and_then(|(before, _)| before.rsplit(' ').next()?.parse::<u32>().ok());
        *expected = count.map_or(*expected, |count| count as usize * APT_STEPS.len());
        if *seen < *expected && APT_STEPS.iter().any(|start| line.starts_with(start)) {
            *seen += 1;
            let [start, end] = [INSTALLING_STAGE, INSTALLING_STAGE + 1].map(|stage| BOOTSTRAP_STAGES[stage].1);
            self.part = Some(start + (end - start) * *seen as f64 / *expected as f64);
        }
    }
}

/// Ninja starts a line with `[3/40]`, and CMake's makefiles with `[ 45%]`.
fn counted(line: &str) -> Option<f64> {
    let (count, _) = line.strip_prefix('[')?.split_once(']')?;
    let (done, total) = count.strip_suffix('%').map(|done| (done, "100")).or_else(|| count.split_once('/'))?;
    let (done, total): (u32, u32) = (done.trim().parse().ok()?, total.parse().ok()?);
    (done <= total && total > 0).then(|| f64::from(done) / f64::from(total))
}

/// A Slurm job's log has rockpkg's own lines of progress.
fn of_worker(line: &str) -> Option<f64> {
    let (before, _) = line.strip_prefix("build: ")?.split_once("%, about ")?;
    before.rsplit(' ').next()?.parse::<u8>().ok().map(|percent| f64::from(percent.min(100)) / 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn percent_after(log: &str) -> Option<u32> {
        let mut gauge = Gauge::default();
        log.lines().for_each(|line| gauge.read(line));
        gauge.part.map(|part| (part * 100.0).round() as u32)
    }

    #[test]
    fn ninja_make_and_mmdebstrap_are_read() {
        assert_eq!(percent_after("[1/8] Building a\n[2/8] Building b\nwarning: x"), Some(25));
        assert_eq!(percent_after("[ 45%] Linking"), Some(45));
        assert_eq!(percent_after("build: 0 of 1, 61%, about 2 minutes left: a"), Some(61));
        assert_eq!(percent_after("[a/b] [1/0]\n[9/3] x\n[1/0]"), None);
        let apt =
            "I: installing remaining packages...\n0 upgraded, 2 newly installed, 0\nGet:1 a\nGet:2 b\nUnpacking a";
        assert_eq!(percent_after(apt), Some(49));
    }
}
