//! `conda`: packages of conda-forge, installed with this machine's micromamba and its settings.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::build::root::provider::{LayerContext, LayerMaterial, LayerProvider, MachineNeed, pinned_id, program_need};
use crate::model::{CpuArch, Digest, Error, Glibc, Result, purl, wording};
use crate::store::cache::{Cache, StatCache};
use crate::sys::{atomic, credentials, process};
use crate::workspace::{Layer, Pin, PinnedPackage};

pub struct CondaLayer<'a> {
    pub specs: &'a BTreeSet<String>,
    pub glibc: Option<Glibc>,
}

impl LayerProvider for CondaLayer<'_> {
    fn label(&self) -> String {
        format!("conda {}", wording::some_of(self.specs, 2))
    }

    /// It covers `into`, since conda writes the prefix into the files.
    fn id(&self, layer: &Layer, _: &Cache, _: &StatCache<Digest>) -> Result<Digest> {
        Ok(pinned_id(layer, |checksums| Digest::of_value(&("conda", checksums, &layer.into))))
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        install(&layer.pin.as_ref().ok_or_else(|| context.no_pin())?.packages, &layer.into, context, into)
    }

    fn is_shared_whole(&self) -> bool {
        true
    }

    fn machine_needs(&self, _: &Layer, _: &str, _: &dyn Fn() -> bool) -> Vec<MachineNeed> {
        vec![program_need("micromamba", micromamba())]
    }

    fn resolve(&self, context: &LayerContext<'_>) -> Result<Pin> {
        let records = solve(&Vec::from_iter(self.specs.iter().cloned()), self.glibc, context)?.map_err(|reason| {
            Error::input("conda-forge cannot supply these packages together").quote(reason).help(
                "`micromamba search NAME` lists a package's versions; packages that conflict go in layers of their own",
            )
        })?;
        let pinned = |CondaPackage { name, version, build, sha256, .. }| PinnedPackage {
            name,
            version,
            build: Some(build),
            sha256,
        };
        Ok(Pin { packages: records.into_iter().map(pinned).collect(), ..Pin::default() })
    }

    fn pin_origin(&self, _: &Cache) -> Option<String> {
        Some(String::new())
    }

    fn materials(&self, pin: &Pin) -> Vec<LayerMaterial> {
        LayerMaterial::of_packages(pin, |PinnedPackage { name, version, build, .. }| {
            let qualifiers = [("build", build.as_deref().unwrap_or_default()), ("channel", "conda-forge")];
            purl("conda", &format!("{name}={version}"), &qualifiers)
        })
    }
}

/// What `micromamba create --dry-run --json` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DryRunOutput {
    success: bool,
    actions: Actions,
    solver_problems: Vec<String>,
    log_history: Vec<LogLine>,
}

#[derive(Default, Deserialize)]
struct Actions {
    #[serde(rename = "LINK", default)]
    link: Vec<CondaPackage>,
}

#[derive(Deserialize)]
struct CondaPackage {
    name: String,
    version: String,
    build: String,
    sha256: Digest,
    size: u64,
    url: String,
}

#[derive(Deserialize)]
struct LogLine {
    message: String,
}

fn micromamba() -> Result<std::path::PathBuf> {
    process::find("micromamba").ok_or_else(|| {
        Error::job("`conda` layers need micromamba, which is not installed").help(
            "put micromamba 2.9 or later on your PATH; it is one file, which conda-forge and the mamba project ship",
        )
    })
}

/// A `micromamba create` command. `packages` is its cache of indexes and packages.
fn create(prefix: &Path, packages: &Path, scratch: &Path) -> Result<Command> {
    let mut command = credentials::with_logins(micromamba()?);
    command.args(["create", "--yes", "--platform", CpuArch::NATIVE.conda_platform]);
    command.args(["--override-channels", "--channel", "conda-forge"]);
    command.arg("--root-prefix").arg(scratch.join("mamba")).arg("--prefix").arg(prefix);
    command.env("CONDA_PKGS_DIRS", packages).current_dir(scratch);
    Ok(command)
}

/// The outer error is micromamba's own failure; the inner one says why there is no solution.
fn solve(
    arguments: &[String],
    glibc: Option<Glibc>,
    context: &LayerContext<'_>,
) -> Result<Result<Vec<CondaPackage>, String>> {
    let scratch = context.cache.temporary_folder()?;
    let mut command =
        create(&scratch.path().join("unused"), &context.cache.path("downloads/conda-index"), scratch.path())?;
    command.args(["--dry-run", "--json", "--no-pin"]).args(arguments);
    // The solution must suit the root, and not depend on this machine's hardware.
    command.env("CONDA_OVERRIDE_CUDA", "").env("CONDA_OVERRIDE_ARCHSPEC", CpuArch::NATIVE.machine);
    command.envs(glibc.map(|glibc| ("CONDA_OVERRIDE_GLIBC", glibc.to_string())));
    let what = "asking conda-forge";
    let mut child = context.log.start(command.stdout(Stdio::piped()), what)?;
    let answer = child.0.stdout.take().map(|output| serde_json::from_reader(std::io::BufReader::new(output)));
    let (answer, finished): (DryRunOutput, _) =
        (answer.transpose().ok().flatten().unwrap_or_default(), context.log.finish(child, what));
    let said = || wording::list(answer.log_history.iter().map(|line| &line.message), "\n");
    match finished {
        Ok(()) if answer.success => Ok(Ok(answer.actions.link)),
        Err(_) if !answer.solver_problems.is_empty() => Ok(Err(said())),
        Err(error) if answer.log_history.is_empty() => Err(error),
        _ => Err(Error::job(format!("{what} failed"))
            .quote(said())
            .help("check that `micromamba search --channel conda-forge bash` works")),
    }
}

/// `prefix` is where the files will lie in the root.
fn install(pinned: &[PinnedPackage], prefix: &str, context: &LayerContext<'_>, into: &Path) -> Result<()> {
    context.downloads.refuse_if_offline("this layer is not in the cache")?;
    let specs: Vec<String> = pinned.iter().map(PinnedPackage::spec).chain(["--no-deps".into()]).collect();
    let records =
        solve(&specs, None, context)?.map_err(|reason| context.gone("see below", "conda-forge").quote(reason))?;
    let mut list = String::from("@EXPLICIT\n");
    for package in pinned {
        // A build may be listed in both of conda's formats, each with a checksum of its own.
        let record = records.iter().find(|record| record.sha256 == package.sha256);
        let record =
            record.ok_or_else(|| context.gone(format!("{} with that checksum", package.spec()), "conda-forge"))?;
        list += &format!("{}#sha256:{}\n", record.url, record.sha256);
    }
    let size = wording::size(records.iter().map(|record| record.size).sum());
    context
        .progress
        .note(&format!("downloading {} from conda-forge, {size}", wording::count(records.len(), "package")));

    // micromamba trusts what it finds unpacked in its cache, so it gets an empty one.
    let scratch = context.cache.temporary_folder()?;
    fs_err::write(scratch.path().join("packages.txt"), list)?;
    let mut command = create(into, &scratch.path().join("packages"), scratch.path())?;
    command.args(["--file", "packages.txt", "--relocate-prefix", &format!("/{prefix}")]);
    command.args(["--skip-run-link-scripts", "--no-pyc", "--no-allow-softlinks", "--no-always-softlink"]);
    context.log.run(&mut command, "installing packages of conda-forge")?;
    // These records name this machine's folders and mirror.
    atomic::remove_tree(&into.join("conda-meta"))
}
