//! Finds and checks a suite's release files, and selects among its indexes.

use super::release_file::ReleaseFile;
use crate::archive::LimitedReader;
use crate::model::{Context, Digest, Error, Format, Result, limits, path, wording};
use crate::repo::metadata::release::{APT_RELEASE_NAMES, ENDINGS, ListedIndex, RepoMetadata, Section, unsigned};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

impl<'a> RepoMetadata<'a> {
    pub fn apt(storage: &'a dyn Storage, base: &str, suite: &str, trust: Option<&Keyring>) -> Result<Option<Self>> {
        let section = Section { suite: Some(suite.into()), ..Section::default() };
        Self::apt_section(storage, base, &section, trust)?.map(Self::with_all_signatures).transpose()
    }

    /// A suite that ends in `/` is the folder of a flat repository.
    pub(in crate::repo::metadata) fn apt_section(
        storage: &'a dyn Storage,
        base: &str,
        section: &Section,
        trust: Option<&Keyring>,
    ) -> Result<Option<Self>> {
        let suite = section.suite.as_deref().unwrap_or("./");
        let below = path::without_dots(&if section.is_flat() { suite.into() } else { format!("dists/{suite}") });
        let is_inside = |below: &str| below.is_empty() || path::stays_inside(below) && !below.starts_with('.');
        let Some((below, _)) = below.filter(|(below, left)| left.is_empty() && is_inside(below)) else {
            return Err(Error::input(format!("`{suite}` is not a suite"))
                .help("give it as a sources list has it, such as `stable`"));
        };
        let folder = path::join(base, &below).trim_end_matches('/').to_owned();
        let (mut release, release_files, bad_signature) = read_release(storage, &folder, trust)?;
        if release.indexes.is_empty() && trust.is_none() {
            release.indexes = unlisted_indexes(storage, &folder, section)?;
        }
        if release.indexes.is_empty() && release_files.is_empty() {
            // Indexes with no release file are a repository too, but nothing signs it.
            let is_there = trust.is_some() && !unlisted_indexes(storage, &folder, section)?.is_empty();
            return if is_there { Err(unsigned(storage, &folder)) } else { Ok(None) };
        }
        narrow(&mut release, section).context(|| storage.name_of(&folder))?;
        Ok(Some(Self {
            date: release.date,
            validity: release.validity,
            is_trusted: trust.is_some(),
            release_files,
            bad_signature,
            indexes: release.indexes,
            section: section.clone(),
            ..Self::new(storage, Format::Deb, base, folder)
        }))
    }
}

type NamedFiles = Vec<(String, Vec<u8>)>;

/// apt reads `InRelease` if there is one, and else `Release` with `Release.gpg`. The error is that of a
/// `Release` that is left out.
fn read_release(
    storage: &dyn Storage,
    folder: &str,
    trust: Option<&Keyring>,
) -> Result<(ReleaseFile, NamedFiles, Option<Error>)> {
    let read = |name: &str| storage.read(&path::join(folder, name), &limits::RELEASE_FILE);
    let name_of = |name: &str| storage.name_of(&path::join(folder, name));
    let (inline, mut plain, mut detached) = (read("InRelease")?, read("Release")?, read("Release.gpg")?);
    let parse = |text: &str| ReleaseFile::parse(text, folder, trust.is_some());
    let bad_signature = trust.zip(plain.as_ref()).zip(detached.as_ref()).and_then(|((keys, plain), signature)| {
        let checked = check_armor(signature, "SIGNATURE").and_then(|()| keys.verify_detached(plain, signature));
        checked.context(|| name_of("Release")).err()
    });
    let parse_plain = |plain: &[u8]| match &bad_signature {
        Some(error) => Err(error.clone()),
        None => parse(&String::from_utf8_lossy(plain)).context(|| name_of("Release")),
    };
    let release = match (&inline, &plain) {
        (Some(signed), _) => {
            let open =
                |()| trust.map_or_else(|| Keyring::unverified_text(signed), |keys| keys.verify_cleartext(signed));
            let text = check_armor(signed, "SIGNED MESSAGE").and_then(open).context(|| name_of("InRelease"))?;
            let release = parse(&text).context(|| name_of("InRelease"))?;
            // The other two may be left from an earlier release, or in mid-update.
            let agrees = |plain: &Vec<u8>| match detached {
                Some(_) => parse_plain(plain).is_ok_and(|other| other.lists_the_same(&release)),
                None => String::from_utf8_lossy(plain).trim_end().lines().eq(text.trim_end().lines()),
            };
            if !plain.as_ref().is_some_and(agrees) {
                (plain, detached) = (None, None);
            }
            release
        }
        (None, Some(_)) if trust.is_some() && detached.is_none() => {
            return Err(unsigned(storage, &path::join(folder, "Release")));
        }
        (None, Some(plain)) => parse_plain(plain)?,
        (None, None) => return Ok(Default::default()),
    };
    let files = APT_RELEASE_NAMES.into_iter().zip([detached, plain, inline]);
    Ok((release, files.filter_map(|(name, bytes)| Some((name.into(), bytes?))).collect(), bad_signature))
}

/// apt refuses a binary signature, and any text around an armored one.
fn check_armor(bytes: &[u8], kind: &str) -> Result<()> {
    let is_armor = bytes.starts_with(format!("-----BEGIN PGP {kind}-----").as_bytes())
        && bytes.trim_ascii_end().ends_with(b"-----END PGP SIGNATURE-----");
    match is_armor {
        true => Ok(()),
        false => Err(Error::job("its signature cannot be read: apt takes only an armored one, with no text around it")),
    }
}

/// Where no release file lists any index, apt asks for the usual names.
fn unlisted_indexes(storage: &dyn Storage, folder: &str, section: &Section) -> Result<Vec<ListedIndex>> {
    let mut stems = Vec::from_iter(["Packages", "Sources"].map(String::from).into_iter().filter(|_| section.is_flat()));
    for component in &section.components {
        for arch in section.architectures.iter().map(String::as_str).filter(|arch| *arch != "all").chain(["all"]) {
            stems.push(match arch {
                "source" => format!("{component}/source/Sources"),
                _ => format!("{component}/binary-{arch}/Packages"),
            });
        }
    }
    let mut indexes = Vec::new();
    for stem in stems.iter().filter(|stem| path::stays_inside(stem)) {
        for name in ENDINGS.map(|ending| format!("{stem}{ending}")) {
            let path = path::join(folder, &name);
            let Some(input) = storage.open(&path)? else { continue };
            let limited = LimitedReader::new(input, &limits::INDEX);
            let (digest, size) = Digest::of_reader(limited).context(|| storage.name_of(&path))?;
            indexes.push(ListedIndex::new(&name, FileRef { path, size: Some(size), checksum: digest.into() }, None));
            break;
        }
    }
    Ok(indexes)
}

fn narrow(release: &mut ReleaseFile, section: &Section) -> Result<()> {
    let lists = || release.indexes.iter().filter(|index| index.is_list(section));
    if lists().next().is_none() && release.indexes.iter().any(|index| path::name(index.stem()) == "Packages") {
        return Err(Error::input("its release file lists no `Packages` where apt would look for one").help(
            "give the address of the folder that holds `dists`, and the suite's name with `--suite`; \
             the suite of a flat repository ends in `/`",
        ));
    }
    // Debian's security suites say `updates/main` for what lies in `main`.
    let components = release.components.iter().map(|name| path::name(name));
    let components: Vec<&str> = lists().filter_map(ListedIndex::component).chain(components).collect();
    let architectures = release.architectures.iter().map(String::as_str).chain(["source"]);
    let architectures: Vec<&str> = lists().filter_map(ListedIndex::architecture).chain(architectures).collect();
    for (what, wanted, mut known) in
        [("component", &section.components, components), ("architecture", &section.architectures, architectures)]
    {
        known.sort_unstable();
        known.dedup();
        if let Some(name) = wanted.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::input(format!("it has no {what} `{name}`")).help(wording::suggest(name, known)));
        }
    }
    release.indexes.retain(|index| {
        let in_component = |name: &String| path::below(&index.name, name).is_some() || !index.name.contains('/');
        let fits = |arch: &str| {
            arch == "all" || section.architectures.is_empty() || section.architectures.iter().any(|name| name == arch)
        };
        (section.components.is_empty() || section.components.iter().any(in_component))
            && index.architecture().is_none_or(fits)
    });
    let lists =
        release.indexes.iter_mut().filter(|index| index.is_list(section) && index.stem().ends_with("/Packages"));
    let (of_all, others): (Vec<_>, Vec<_>) = lists.partition(|index| index.architecture() == Some("all"));
    of_all.into_iter().for_each(|index| index.is_repeated = release.repeats_all && !others.is_empty());
    Ok(())
}
