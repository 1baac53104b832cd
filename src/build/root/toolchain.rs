//! The programs that a build runs: finding them, and noticing when they change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::roots::Roots;
use super::sandbox::Sandbox;
use crate::build::scan::file_digest;
use crate::model::{CpuArch, Digest, Error, Result, Span, Target, path};
use crate::plan::{PlannedTest, Task};
use crate::store::cache::StatCache;
use crate::sys::process;
use crate::workspace::{Build, Root, System};

/// The digest of a root, or of each of the host's programs by its name.
pub type Toolchain = BTreeMap<String, Digest>;

/// Part of every toolchain on the host, if it has them.
fn base_programs() -> impl Iterator<Item = String> {
    let multiarch = |folder| format!("{folder}/{}-linux-gnu/libc.so.6", CpuArch::NATIVE.machine);
    ["cc", "c++", "ld", "/lib64/libc.so.6"].map(String::from).into_iter().chain(["/usr/lib", "/lib"].map(multiarch))
}

/// Splits off debug information.
pub const OBJCOPY: &str = "objcopy";

/// The programs that a build cannot run without.
pub fn required_by(build: &Build) -> Vec<(&str, &Span)> {
    let of_system = match build.system {
        System::Autotools => vec!["make"],
        System::Cmake => vec!["cmake"],
        System::Meson => vec!["meson", "ninja"],
        System::Python => vec![build.python.interpreter.as_str()],
        System::Script | System::Prebuilt => Vec::new(),
    };
    let for_debug = build.splits_debug().then_some((OBJCOPY, &build.span));
    let named = build.compiler.iter().chain(&build.tools).map(|(name, span)| (name.as_str(), span));
    of_system.into_iter().map(|name| (name, &build.span)).chain(for_debug).chain(named).collect()
}

/// The programs that make `configure` for a source that has none.
pub fn for_autoreconf(build: &Build) -> &'static [&'static str] {
    if build.system == System::Autotools { &["autoreconf", "automake", "libtoolize"] } else { &[] }
}

/// The host programs in a task's key: the required ones, and any compiler that its options, variables or script
/// mention. Empty for any other root, which is hashed as a whole.
pub fn programs_of(task: &Task) -> BTreeSet<String> {
    if !task.root.is_this_machine() {
        return BTreeSet::new();
    }
    let build = &task.build;
    let texts = build.run.iter().chain(build.options.values()).chain(build.env.values());
    let required = required_by(build).into_iter().map(|(name, _)| name);
    host_programs(required.chain(for_autoreconf(build).iter().copied()), texts)
}

/// Likewise for a test. A machine with a GPU need not be like those that build, so such a test has none.
pub fn programs_of_test(planned: &PlannedTest) -> BTreeSet<String> {
    let tools = planned.test.tools.iter().map(|(name, _)| name.as_str());
    match planned.root.is_this_machine() {
        false => BTreeSet::new(),
        true if planned.test.needs_gpu => BTreeSet::new(),
        true => host_programs(tools, [&planned.test.run].into_iter()),
    }
}

fn host_programs<'a>(
    required: impl Iterator<Item = &'a str>,
    texts: impl Iterator<Item = &'a String>,
) -> BTreeSet<String> {
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"/+-._".contains(c)));
    required
        .chain(words.filter(|word| is_compiler(word)).filter(|word| word.starts_with('/') || !word.contains('/')))
        .map(String::from)
        .chain(base_programs())
        .collect()
}

/// Judges by the name alone.
pub fn is_compiler(program: &str) -> bool {
    ["cc", "clang", "++", "fortran", "flang"].iter().any(|part| path::name(program).contains(part))
}

/// A program's path inside a root. `clang` stands for the newest `clang-N`, which knows the most targets.
pub fn find(root: &Path, name: &str) -> Option<PathBuf> {
    let sandbox = Sandbox(root);
    if name.starts_with('/') {
        return sandbox.real_path(Path::new(name)).map(|_| name.into());
    }
    let folders = sandbox.search_path();
    let exact = |name: &str| {
        folders
            .iter()
            .map(|folder| folder.join(name))
            .find(|path| sandbox.real_path(path).is_some_and(|real| process::is_executable(&real)))
    };
    let numbered = || {
        let entries =
            folders.iter().filter_map(|folder| sandbox.real_path(folder)?.read_dir().ok()).flatten().flatten();
        let newest = entries
            .filter_map(|entry| entry.file_name().to_str()?.strip_prefix("clang-")?.parse::<u32>().ok())
            .max()?;
        exact(&format!("clang-{newest}"))
    };
    (name == "clang").then(numbered).flatten().or_else(|| exact(name))
}

/// Whether a HIP compiler knows a target. A failure that does not name the target is ignored.
pub fn knows_target(root: &Path, compiler: &Path, target: Target) -> Result<bool> {
    let (sandbox, work) = (Sandbox(root), tempfile::tempdir()?);
    let mut command = sandbox.command(compiler, work.path(), &sandbox.environment())?;
    command.args([
        "-x",
        "hip",
        &format!("--offload-arch={target}"),
        "-nogpulib",
        "-nogpuinc",
        "-###",
        "-fsyntax-only",
        "/dev/null",
    ]);
    let failure = process::output(&mut command, &[]).err();
    Ok(!failure.is_some_and(|error| rejects_target(error.quote.as_deref().unwrap_or_default(), target)))
}

/// Whether a compiler's output says that it does not know the target.
pub fn rejects_target(output: &str, target: Target) -> bool {
    let complaints = ["invalid target ID", "unknown target CPU", "gpu architecture", "is not a recognized processor"];
    output
        .lines()
        .any(|line| line.contains(target.name()) && complaints.iter().any(|complaint| line.contains(complaint)))
}

pub fn too_old(task: &Task, compiler: &str, target: Target) -> Error {
    let span = task.build.compiler.as_ref().map_or(&task.build.span, |(_, span)| span);
    Error::input(format!("{compiler} in the root `{}` is too old for {target}", task.root.name)).at(span).help(format!(
        "install a newer one (clang 22 knows gfx908 to gfx1153), leave {target} out with `--gfx`, or add it to `skip-targets`"
    ))
}

/// A toolchain's part of a cache key: the root's id, or on the host the digest of each of `programs`.
pub fn digests(
    roots: Roots<'_>,
    root: &Root,
    programs: &BTreeSet<String>,
    excluded: &[PathBuf],
    stat_cache: &StatCache<Digest>,
) -> Result<BTreeMap<String, Digest>> {
    if let Some(id) = roots.key(root, excluded, stat_cache)? {
        return Ok([("root".into(), id)].into());
    }
    // Hashing all of the host would change the key with every unrelated update.
    let host = Path::new("/");
    let found = programs.iter().filter_map(|name| {
        let real = Sandbox(host).real_path(&find(host, name)?).filter(|real| real.is_file())?;
        Some(file_digest(&real, stat_cache).map(|digest| (name.to_owned(), digest)))
    });
    found.collect()
}

/// Checks that a root, whose top folder is `top`, has each of these programs.
pub fn check_programs<'a>(
    programs: impl IntoIterator<Item = (&'a str, &'a Span)>,
    root: &Root,
    top: &Path,
) -> Result<()> {
    let Some((name, span)) = programs.into_iter().find(|(name, _)| find(top, name).is_none()) else { return Ok(()) };
    let remedy = if Sandbox(top).is_host() { "install it" } else { "add its package to the root" };
    Err(Error::job(format!("`{name}` is not in the root `{}`", root.name))
        .at(span)
        .help(format!("{remedy}; `rockpkg doctor` lists all that is missing")))
}

/// Checks that the root has the task's programs and that the GPU compiler knows its target. Returns that compiler.
pub fn check(task: &Task, root: &Path) -> Result<Option<PathBuf>> {
    check_programs(required_by(&task.build), &task.root, root)?;
    let compiler = task.build.compiler.as_ref().and_then(|(name, _)| find(root, name));
    match (&compiler, task.target) {
        (Some(compiler), Some(target)) if !knows_target(root, compiler, target)? => {
            Err(too_old(task, &format!("`{}`", compiler.display()), target))
        }
        _ => Ok(compiler),
    }
}
