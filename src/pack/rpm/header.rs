//! The main header of an rpm.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;
use rpm::{DependencyFlags as Flags, IndexTag as Tag};

use super::encode::{Data, encode, int16, int32, int64, text, texts, translated};
use super::rows::{Row, installed_size};
use crate::archive::{Codec, cpio};
use crate::model::{Constraint, CpuArch, Dependency, Digest, Relation, Result, path, template};
use crate::pack::package::Package;
use crate::pack::prose;

/// The same on every machine, so that the bytes are.
pub const BUILD_HOST: &str = "rockpkg";
const SHA256: u32 = 8;

type HeaderTags = Vec<(Tag, Data)>;

pub fn header(package: &Package, rows: &[Row<'_>], is_large: bool, codec: Codec, payload: Digest) -> Result<Vec<u8>> {
    let (about, version) = (&package.about, package.version);
    let size = installed_size(rows);
    let compressor = match codec {
        Codec::Zstd => "zstd",
        Codec::Gzip => "gzip",
        Codec::Xz => "xz",
    };
    let mut tags = vec![
        (Tag::RPMTAG_HEADERI18NTABLE, texts(["C"])),
        (Tag::RPMTAG_NAME, text(&package.name)),
        (Tag::RPMTAG_VERSION, text(&version.upstream())),
        (Tag::RPMTAG_RELEASE, text(&version.release.to_string())),
        (Tag::RPMTAG_SUMMARY, translated(&about.summary)),
        (Tag::RPMTAG_DESCRIPTION, translated(&prose::wrapped(&prose::description(package)))),
        (Tag::RPMTAG_BUILDTIME, int32([package.file_time])),
        (Tag::RPMTAG_BUILDHOST, text(BUILD_HOST)),
        if is_large { (Tag::RPMTAG_LONGSIZE, int64([size])) } else { (Tag::RPMTAG_SIZE, int32([size as u32])) },
        (Tag::RPMTAG_LICENSE, text(&about.license)),
        (Tag::RPMTAG_PACKAGER, text(&about.maintainer)),
        (Tag::RPMTAG_GROUP, translated("Development/Libraries")),
        (Tag::RPMTAG_CHANGELOGTIME, int32([package.file_time])),
        (Tag::RPMTAG_CHANGELOGNAME, texts([format!("{} - {}", about.maintainer, version.native())])),
        (Tag::RPMTAG_CHANGELOGTEXT, texts([format!("- {}", prose::change(package))])),
        (Tag::RPMTAG_OS, text("linux")),
        (Tag::RPMTAG_ARCH, text(CpuArch::NATIVE.machine)),
        // rpm takes a package without this for a source package.
        (Tag::RPMTAG_SOURCERPM, text(&format!("{}-{}.src.rpm", package.name, version.native()))),
        (Tag::RPMTAG_RPMVERSION, text("4.14.0")),
        (Tag::RPMTAG_PAYLOADFORMAT, text("cpio")),
        (Tag::RPMTAG_PAYLOADCOMPRESSOR, text(compressor)),
        (Tag::RPMTAG_PAYLOADFLAGS, text("6")),
        (Tag::RPMTAG_ENCODING, text("utf-8")),
        (Tag::RPMTAG_PAYLOADSHA256, texts([payload.to_string()])),
        (Tag::RPMTAG_PAYLOADSHA256ALGO, int32([SHA256])),
    ];
    tags.extend(about.vendor.as_deref().map(|vendor| (Tag::RPMTAG_VENDOR, text(vendor))));
    tags.extend(about.homepage.as_deref().map(|address| (Tag::RPMTAG_URL, text(address))));
    // Metapackages need a prefix too, or `rpm --prefix` would refuse a set that has one.
    // Files outside the prefix would go on naming the old one.
    let is_relocatable = !package.prefix.is_empty() && package.system.is_empty();
    tags.extend(is_relocatable.then(|| (Tag::RPMTAG_PREFIXES, texts([&package.prefix]))));
    let script_moments = add_scripts(package, &mut tags)?;
    tags.extend(relations(package, script_moments, is_large, codec));
    if !rows.is_empty() {
        tags.extend(files(package, rows, is_large));
    }
    Ok(encode(tags))
}

/// Returns the moments at which scripts run.
fn add_scripts(package: &Package, tags: &mut HeaderTags) -> Result<Flags> {
    let (scripts, after_install, mut moments) = (&package.scripts, package.after_install()?, Flags::empty());
    for (name, body, script, program, moment) in [
        ("%pre", &package.before_install()?, Tag::RPMTAG_PREIN, Tag::RPMTAG_PREINPROG, Flags::SCRIPT_PRE),
        ("%post", &after_install, Tag::RPMTAG_POSTIN, Tag::RPMTAG_POSTINPROG, Flags::SCRIPT_POST),
        ("%preun", &scripts.before_removal, Tag::RPMTAG_PREUN, Tag::RPMTAG_PREUNPROG, Flags::SCRIPT_PREUN),
        ("%postun", &scripts.after_removal, Tag::RPMTAG_POSTUN, Tag::RPMTAG_POSTUNPROG, Flags::SCRIPT_POSTUN),
        // dpkg configures a package once the old version's files are gone. For rpm that moment is this one.
        ("%posttrans", &after_install, Tag::RPMTAG_POSTTRANS, Tag::RPMTAG_POSTTRANSPROG, Flags::POSTTRANS),
    ] {
        let caller = package.recipe_scripts.caller(name, &package.name, &package.prefix)?;
        if body.is_some() || caller.is_some() {
            // A recipe's script finds the package whole.
            let (first, last) = if moment == Flags::SCRIPT_PREUN { (caller, None) } else { (None, caller) };
            let values = context!(
                prefix => &package.prefix, body => Serde(body), only_on_removal => moment == Flags::SCRIPT_PREUN,
                first => Serde(first), last => Serde(last),
            );
            tags.extend([(script, text(&template::render("scripts/rpm.sh", &values)?)), (program, text("/bin/sh"))]);
            moments |= moment;
        }
    }
    Ok(moments)
}

fn relations(package: &Package, script_moments: Flags, is_large: bool, codec: Codec) -> HeaderTags {
    let version = package.version.native();
    let mut requires: Vec<(String, Flags, String)> = Vec::new();
    for dependency in package.all_dependencies() {
        let (flags, version) = dependency
            .version
            .map_or((Flags::ANY, String::new()), |Constraint(relation, version)| (flags_of(relation), version));
        // A program that is required by its path is one that the scripts run.
        let for_scripts = if dependency.name.starts_with('/') { script_moments } else { Flags::ANY };
        requires
            .extend((!for_scripts.is_empty()).then(|| (dependency.name.clone(), flags | for_scripts, version.clone())));
        requires.push((dependency.name, flags, version));
    }
    requires.extend(
        (!script_moments.is_empty()).then(|| ("/bin/sh".into(), Flags::INTERP | script_moments, String::new())),
    );
    let fields = package.relation_fields();
    let [conflicts, obsoletes, recommends, declared] =
        [fields.conflicts, fields.replaces, fields.recommends, fields.provides].map(relation_rows);
    let related = [&requires, &conflicts, &obsoletes, &recommends, &declared];
    let has_tilde = related.into_iter().flatten().any(|(_, _, version)| version.contains('~')) || version.contains('~');
    let features = [
        ("CompressedFileNames", "3.0.4-1", true),
        ("FileDigests", "4.6.0-1", true),
        ("PayloadFilesHavePrefix", "4.0-1", true),
        ("PayloadIsZstd", "5.4.18-1", codec == Codec::Zstd),
        ("PayloadIsXz", "5.2-1", codec == Codec::Xz),
        ("LargeFiles", "4.12.0-1", is_large),
        ("TildeInVersions", "4.10.0-1", has_tilde),
    ];
    let used = features.into_iter().filter(|(_, _, is_used)| *is_used);
    requires.extend(used.map(|(name, since, _)| (format!("rpmlib({name})"), Flags::RPMLIB | Flags::LE, since.into())));

    let itself = [package.name.clone(), format!("{}({})", package.name, CpuArch::NATIVE.name)]
        .map(|name| (name, Flags::EQUAL, version.clone()));
    let provides = itself
        .into_iter()
        .chain(package.provides.iter().map(|name| (name.clone(), Flags::ANY, String::new())))
        .chain(declared)
        .collect();
    let columns = |mut rows: Vec<(String, Flags, String)>, [names, flags, versions]: [Tag; 3]| {
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        [
            (flags, int32(rows.iter().map(|row| row.1.bits()))),
            (versions, texts(rows.iter().map(|row| &row.2))),
            (names, texts(rows.into_iter().map(|row| row.0))),
        ]
    };
    let lists = [
        (requires, [Tag::RPMTAG_REQUIRENAME, Tag::RPMTAG_REQUIREFLAGS, Tag::RPMTAG_REQUIREVERSION]),
        (provides, [Tag::RPMTAG_PROVIDENAME, Tag::RPMTAG_PROVIDEFLAGS, Tag::RPMTAG_PROVIDEVERSION]),
        (conflicts, [Tag::RPMTAG_CONFLICTNAME, Tag::RPMTAG_CONFLICTFLAGS, Tag::RPMTAG_CONFLICTVERSION]),
        (obsoletes, [Tag::RPMTAG_OBSOLETENAME, Tag::RPMTAG_OBSOLETEFLAGS, Tag::RPMTAG_OBSOLETEVERSION]),
        (recommends, [Tag::RPMTAG_RECOMMENDNAME, Tag::RPMTAG_RECOMMENDFLAGS, Tag::RPMTAG_RECOMMENDVERSION]),
    ];
    lists.into_iter().filter(|(rows, _)| !rows.is_empty()).flat_map(|(rows, tags)| columns(rows, tags)).collect()
}

fn relation_rows(related: BTreeSet<Dependency>) -> Vec<(String, Flags, String)> {
    let row = |Dependency { name, version }| match version {
        Some(Constraint(relation, version)) => (name, flags_of(relation), version),
        None => (name, Flags::ANY, String::new()),
    };
    related.into_iter().map(row).collect()
}

fn flags_of(relation: Relation) -> Flags {
    match relation {
        Relation::Below => Flags::LESS,
        Relation::AtMost => Flags::LE,
        Relation::Exactly => Flags::EQUAL,
        Relation::AtLeast => Flags::GE,
        Relation::Above => Flags::GREATER,
    }
}

fn files(package: &Package, rows: &[Row<'_>], is_large: bool) -> HeaderTags {
    const KEPT_CONFIG: u32 = 1 | 1 << 4;
    const GHOST: u32 = 1 << 6;
    let column = |of: &dyn Fn(&Row<'_>) -> String| texts(rows.iter().map(of));
    let numbers = |of: &dyn Fn(&Row<'_>) -> u32| int32(rows.iter().map(of));
    let (mut folders, mut known) = (Vec::new(), BTreeMap::new());
    let folder_index = |row: &Row<'_>| {
        *known.entry(format!("{}/", path::folder(&row.path()))).or_insert_with_key(|folder: &String| {
            folders.push(folder.clone());
            folders.len() as u32 - 1
        })
    };
    let folder_indexes = int32(rows.iter().map(folder_index));
    let config = package.config_paths();
    let flags = |row: &Row<'_>| {
        if row.is_ghost {
            GHOST
        } else if config.contains(&row.path()) {
            KEPT_CONFIG
        } else {
            0
        }
    };
    vec![
        match is_large {
            true => (Tag::RPMTAG_LONGFILESIZES, int64(rows.iter().map(|row| cpio::data_size(row.entry)))),
            false => (Tag::RPMTAG_FILESIZES, numbers(&|row| cpio::data_size(row.entry) as u32)),
        },
        (Tag::RPMTAG_FILEMODES, int16(rows.iter().map(|row| cpio::mode_with_type(row.entry) as u16))),
        (Tag::RPMTAG_FILERDEVS, int16(vec![0; rows.len()])),
        (Tag::RPMTAG_FILEMTIMES, numbers(&|_| package.file_time)),
        (
            Tag::RPMTAG_FILEDIGESTS,
            column(&|row| row.entry.content().map(|content| content.digest.to_string()).unwrap_or_default()),
        ),
        (Tag::RPMTAG_FILELINKTOS, column(&|row| row.entry.link_target().unwrap_or_default().into())),
        (Tag::RPMTAG_FILEFLAGS, numbers(&flags)),
        (Tag::RPMTAG_FILEUSERNAME, column(&|_| "root".into())),
        (Tag::RPMTAG_FILEGROUPNAME, column(&|_| "root".into())),
        (Tag::RPMTAG_FILEVERIFYFLAGS, numbers(&|row| if row.is_shared { 0 } else { u32::MAX })),
        (Tag::RPMTAG_FILEDEVICES, numbers(&|_| 1)),
        (Tag::RPMTAG_FILEINODES, numbers(&|row| row.inode.number)),
        (Tag::RPMTAG_FILELANGS, column(&|_| String::new())),
        (Tag::RPMTAG_DIRINDEXES, folder_indexes),
        (Tag::RPMTAG_BASENAMES, column(&|row| path::name(&row.entry.path).into())),
        (Tag::RPMTAG_DIRNAMES, texts(folders)),
        (Tag::RPMTAG_FILEDIGESTALGO, int32([SHA256])),
    ]
}
