//! Ends processes that have left their parent's process group, where no sandbox does.
//! They are known by a variable that they inherited.

use rustix::process::{Pid, Signal, kill_process};

/// Kills each process that has a variable whose `NAME=value` starts with `mark`.
pub fn kill_marked(mark: &str) {
    let marked = |entry: std::fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = fs_err::read(entry.path().join("environ")).ok()?;
        environment.split(|byte| *byte == 0).any(|variable| variable.starts_with(mark.as_bytes())).then_some(id)
    };
    let mut killed = std::collections::HashSet::new();
    // One of them may start another before it is killed.
    loop {
        let all = std::path::Path::new("/proc").read_dir().into_iter().flatten().flatten();
        let new: Vec<Pid> = all.filter_map(marked).filter(|id| killed.insert(*id)).collect();
        if new.is_empty() {
            return;
        }
        new.into_iter().for_each(|id| _ = kill_process(id, Signal::KILL));
    }
}
