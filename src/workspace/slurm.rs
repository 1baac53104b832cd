//! What a task asks of Slurm: the matrix's `[slurm]`, and over that a recipe's own.

use schemars::JsonSchema;
use serde::Deserialize;

use super::toml::{Document, Text};
use crate::model::{Error, Result, quantity};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SlurmTable {
    /// The partition, or several with commas.
    partition: Option<Text>,
    /// The account to charge.
    account: Option<Text>,
    /// The CPUs of each task, which is also its $JOBS.
    cpus: Option<Text>,
    /// The memory of each task, such as "64G".
    memory: Option<Text>,
    /// The time limit of each task, such as "6h", "06:00:00" or "1-12".
    time: Option<Text>,
    /// A folder on each node's own disk to compile in. Default: the cache.
    scratch: Option<Text>,
    /// More flags for sbatch, such as "--qos=long". A recipe's follow the matrix's.
    #[serde(default)]
    options: Vec<Text>,
}

/// What is not set is left to the cluster's defaults.
#[derive(Clone, Debug, Default)]
pub struct Slurm {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub cpus: Option<u16>,
    pub mebibytes: Option<u64>,
    pub minutes: Option<u64>,
    pub scratch: Option<String>,
    pub options: Vec<String>,
}

/// sbatch flags that rockpkg sets or relies on, or that have a key of their own.
const RESERVED_FLAGS: [&str; 14] = [
    "account",
    "array",
    "clusters",
    "cpus-per-task",
    "dependency",
    "export",
    "export-file",
    "job-name",
    "mem",
    "partition",
    "test-only",
    "time",
    "wait",
    "wrap",
];

impl Slurm {
    /// `fill` puts in the variables, where the file has any.
    pub(super) fn with(
        &self,
        table: &SlurmTable,
        document: &Document,
        fill: &dyn Fn(&Text) -> Result<String>,
    ) -> Result<Self> {
        let reader = Reader { document, fill };
        let name = |text: &str| Ok(text.to_owned());
        let options = table.options.iter().map(|text| reader.value(text, option)).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            partition: reader.value_or(&table.partition, name, &self.partition)?.filter(|name| !name.is_empty()),
            account: reader.value_or(&table.account, name, &self.account)?.filter(|name| !name.is_empty()),
            cpus: reader.value_or(&table.cpus, cpus, &self.cpus)?,
            mebibytes: reader.value_or(&table.memory, mebibytes, &self.mebibytes)?,
            minutes: reader.value_or(&table.time, minutes, &self.minutes)?,
            scratch: reader.value_or(&table.scratch, scratch, &self.scratch)?,
            options: [self.options.clone(), options].concat(),
        })
    }
}

struct Reader<'a> {
    document: &'a Document,
    fill: &'a dyn Fn(&Text) -> Result<String>,
}

impl Reader<'_> {
    fn value<T>(&self, text: &Text, parse: fn(&str) -> Result<T>) -> Result<T> {
        let filled = (self.fill)(text)?;
        self.document.check(text, |_| parse(&filled))
    }

    fn value_or<T: Clone>(
        &self,
        text: &Option<Text>,
        parse: fn(&str) -> Result<T>,
        inherited: &Option<T>,
    ) -> Result<Option<T>> {
        text.as_ref().map_or(Ok(inherited.clone()), |text| self.value(text, parse).map(Some))
    }
}

fn cpus(text: &str) -> Result<u16> {
    text.parse().ok().filter(|count| (1..=4096).contains(count)).ok_or_else(|| {
        Error::input(format!("`{text}` is not a number of CPUs")).help("give a whole number from 1 to 4096")
    })
}

fn mebibytes(text: &str) -> Result<u64> {
    match quantity::size(text)? {
        // To Slurm, 0 is all of a node's memory.
        bytes if bytes > 0 && !text.contains(char::is_alphabetic) => {
            Err(Error::input(format!("`{text}` has no unit")).help(format!("write \"{text}G\" or \"{text}M\"")))
        }
        bytes => Ok(bytes.div_ceil(1 << 20)),
    }
}

/// Refuses `90` and `1:30`, which Slurm reads as 90 minutes and 90 seconds, as ambiguous.
fn minutes(text: &str) -> Result<u64> {
    let in_slurm_spelling = || {
        let (days, clock) = text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
        let parts = days.or(Some("0")).into_iter().chain(clock.split(':')).map(|part| part.parse::<u32>().ok());
        let parts: Vec<u32> = parts.collect::<Option<_>>()?;
        let seconds = parts.iter().zip([86_400, 3600, 60, 1]).map(|(&count, unit)| u64::from(count) * unit).sum();
        (parts.len() == 4 || days.is_some() && parts.len() < 4).then_some(seconds)
    };
    let seconds = in_slurm_spelling().or_else(|| Some(quantity::duration(text).ok()?.as_secs()));
    seconds.filter(|seconds| *seconds > 0).map(|seconds| seconds.div_ceil(60)).ok_or_else(|| {
        Error::input(format!("`{text}` is not a clear time limit"))
            .help("write it like \"90m\", \"6h\", \"06:00:00\", or \"1-12\" for a day and 12 hours")
    })
}

fn scratch(text: &str) -> Result<String> {
    match text.starts_with('/') {
        true => Ok(text.into()),
        false => Err(Error::input(format!("`{text}` is not an absolute path"))
            .help("name a folder that every node has, such as \"/tmp\"")),
    }
}

fn option(text: &str) -> Result<String> {
    let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
    match name.filter(|name| !name.is_empty() && !name.contains(' ')) {
        None => Err(Error::input(format!("`{text}` is not one long flag of sbatch"))
            .help("write each as a string of its own, like \"--qos=long\"")),
        Some(name) if RESERVED_FLAGS.contains(&name) => Err(Error::input(format!("`--{name}` is rockpkg's to set"))
            .help("remove it; [slurm] has the keys `partition`, `account`, `cpus`, `memory` and `time`")),
        Some(_) => Ok(text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_as_meant_and_unclear_ones_are_refused() {
        let times = ["90m", "6h", "06:00:00", "0:00:01", "1-12", "1-00:30", "2d"].map(|text| minutes(text).unwrap());
        assert_eq!(times, [90, 360, 360, 1, 2160, 1470, 2880]);
        assert!(["90", "1:30", "0", "1-2:3:4:5", "-1", "soon"].iter().all(|text| minutes(text).is_err()));
        assert_eq!(["64G", "500 MB", "1.5GiB", "0"].map(|text| mebibytes(text).unwrap()), [65_536, 500, 1536, 0]);
        assert!(mebibytes("64").unwrap_err().help.as_ref().unwrap().contains("64G"));
        assert!(["--wait", "-p x", "--qos long", "--mem=1G"].iter().all(|text| option(text).is_err()));
    }
}
