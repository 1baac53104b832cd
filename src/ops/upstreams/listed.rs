//! The upstreams of one file: which of them may share a folder, and updating them in turn.

use std::path::{Path, PathBuf};

use super::update::{record_failure, update};
use crate::mirror::{Copied, MirrorOptions};
use crate::model::{Error, Fault, Result, Span, wording};
use crate::ops::context::GlobalContext;
use crate::store;
use crate::workspace::real_path;

pub struct Listed<'a> {
    pub name: String,
    /// Of its name in the file.
    pub span: Span,
    pub context: GlobalContext<'a>,
    pub options: MirrorOptions,
    pub secrets: Vec<PathBuf>,
    /// A key or certificate that has gone fails this upstream alone.
    pub missing_file: Option<Error>,
}

/// Updates those that are named, or all, and goes on past one that fails.
pub fn update_listed<'a>(all: &'a [Listed<'_>], names: &[&String]) -> Result<Vec<(&'a str, Result<Copied>)>> {
    if let Some(name) = names.iter().find(|name| all.iter().all(|upstream| upstream.name != ***name)) {
        return Err(Error::input(format!("the file has no upstream `{}`", store::http::shown(name)))
            .help(wording::suggest(name, all.iter().map(|upstream| &upstream.name))));
    }
    let chosen = all.iter().filter(|upstream| names.is_empty() || names.contains(&&upstream.name));
    Ok(chosen.map(|upstream| (upstream.name.as_str(), upstream.update())).collect())
}

/// One spelling for each folder and each prefix of a bucket.
pub fn place_of(out: &str) -> PathBuf {
    store::folder_of(out).map_or(out.into(), |folder| real_path(&folder))
}

pub fn refuse_collisions(all: &[Listed<'_>], file: &Path) -> Result<()> {
    let places = Vec::from_iter(all.iter().map(|upstream| place_of(&upstream.context.out())));
    let secrets = all.iter().flat_map(|upstream| &upstream.secrets).map(PathBuf::as_path).chain([file]);
    let secrets = Vec::from_iter(secrets.filter(|secret| secret.exists()).map(real_path));
    for (index, (upstream, place)) in all.iter().zip(&places).enumerate() {
        if let Some(secret) = secrets.iter().find(|secret| secret.starts_with(place)) {
            return Err(Error::input(format!("{} would be served with `{}`", secret.display(), upstream.name))
                .help("keep this file and all secrets outside the mirrors' folders")
                .at(&upstream.span));
        }
        for (earlier, other) in all.iter().zip(&places).take(index) {
            let nested = (place.starts_with(other) || other.starts_with(place)).then_some("one lies inside the other");
            if let Some(why) = if place == other { upstream.collision(earlier) } else { nested } {
                let (first, second, place) = (&earlier.name, &upstream.name, place.min(other).display());
                return Err(Error::input(format!("`{first}` and `{second}` would collide in {place}: {why}"))
                    .help("give each an `out` of its own")
                    .at(&upstream.span));
            }
        }
    }
    Ok(())
}

impl Listed<'_> {
    fn update(&self) -> Result<Copied> {
        let Self { name, context, options, .. } = self;
        context.progress.note(&format!("updating {name}"));
        let copied = self.missing_file.clone().map_or_else(|| update(context, options, Some(name)), Err);
        copied.map_err(|error| {
            // The run's own error is the one to report.
            let _ = record_failure(context, options, name);
            if error.fault == Fault::Input { error.at(&self.span) } else { error }
        })
    }

    /// Why the two cannot share a folder. Suites or channels of one upstream can, and so can parts of any.
    fn collision(&self, other: &Self) -> Option<&'static str> {
        let (a, b) = (&self.options, &other.options);
        let is_one_upstream = a.url.trim_end_matches('/') == b.url.trim_end_matches('/');
        let are_other_suites = a.section.suite.as_ref().zip(b.section.suite.as_ref()).is_some_and(|(a, b)| a != b);
        let are_other_channels = a.channel.zip(b.channel).is_some_and(|(a, b)| a != b);
        match (&a.subset, &b.subset) {
            _ if self.context.base_url != other.context.base_url => Some("their `base-url` differs"),
            (None, None) if !is_one_upstream => Some("they are exact copies of two upstreams"),
            (None, None) => {
                let are_apart =
                    are_other_suites || are_other_channels && a.section.suite.is_none() && b.section.suite.is_none();
                (!are_apart).then_some("they do not name two suites or two channels")
            }
            (Some(_), Some(_)) if self.context.key != other.context.key => Some("they are signed with two keys"),
            (Some(a), Some(b)) => {
                let (a, b) = (&a.distros.named, &b.distros.named);
                let are_other_distros = !a.is_empty() && !b.is_empty() && a.iter().all(|distro| !b.contains(distro));
                let are_apart = !is_one_upstream || are_other_suites || are_other_channels || are_other_distros;
                (!are_apart).then_some("they are parts of the same indexes")
            }
            _ => Some("one is an exact copy, and the other a part"),
        }
    }
}
