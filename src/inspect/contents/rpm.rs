//! An rpm's files, as its header lists them and as its payload holds them, and its other tags.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};

use rpm::IndexTag::*;
use rpm::{IndexData, IndexSignatureTag as Signature, IndexTag};

use super::compression::compressed;
use super::cpio;
use super::member::{Contents, Member, Role, words};
use crate::archive::decompress;
use crate::inspect::rpm::{Rpm, RpmFile, read};
use crate::model::{Digest, Hashing, Result, limits};

/// Tags that are not compared: times, the changelog, the group, the compression, and what is derived from the files.
#[rustfmt::skip]
const LEFT_OUT: &[IndexTag] = &[
    RPMTAG_BUILDTIME, RPMTAG_FILEMTIMES, RPMTAG_CHANGELOGTIME, RPMTAG_CHANGELOGNAME, RPMTAG_CHANGELOGTEXT, RPMTAG_GROUP,
    RPMTAG_PAYLOADCOMPRESSOR, RPMTAG_PAYLOADFLAGS, RPMTAG_PAYLOADSHA256, RPMTAG_SIZE, RPMTAG_LONGSIZE,
    RPMTAG_HEADERIMMUTABLE, RPMTAG_DIRNAMES, RPMTAG_DIRINDEXES, RPMTAG_BASENAMES,
];

/// Tags that are reported by name. Any other tag is reported by its number.
#[rustfmt::skip]
const NAMED: &[(&str, Role, &[IndexTag])] = &[
    ("%pretrans", Role::Script, &[RPMTAG_PRETRANS, RPMTAG_PRETRANSPROG]),
    ("%pre", Role::Script, &[RPMTAG_PREIN, RPMTAG_PREINPROG]),
    ("%post", Role::Script, &[RPMTAG_POSTIN, RPMTAG_POSTINPROG]),
    ("%preun", Role::Script, &[RPMTAG_PREUN, RPMTAG_PREUNPROG]),
    ("%postun", Role::Script, &[RPMTAG_POSTUN, RPMTAG_POSTUNPROG]),
    ("%posttrans", Role::Script, &[RPMTAG_POSTTRANS, RPMTAG_POSTTRANSPROG]),
    ("%verifyscript", Role::Script, &[RPMTAG_VERIFYSCRIPT, RPMTAG_VERIFYSCRIPTPROG]),
    ("%trigger", Role::Script, &[RPMTAG_TRIGGERSCRIPTS, RPMTAG_TRIGGERSCRIPTPROG, RPMTAG_TRIGGERNAME]),
    ("%filetrigger", Role::Script, &[RPMTAG_FILETRIGGERSCRIPTS, RPMTAG_FILETRIGGERSCRIPTPROG, RPMTAG_FILETRIGGERNAME]),
    ("Requires", Role::Field, &[RPMTAG_REQUIRENAME, RPMTAG_REQUIREFLAGS, RPMTAG_REQUIREVERSION]),
    ("Provides", Role::Field, &[RPMTAG_PROVIDENAME, RPMTAG_PROVIDEFLAGS, RPMTAG_PROVIDEVERSION]),
    ("Conflicts", Role::Field, &[RPMTAG_CONFLICTNAME, RPMTAG_CONFLICTFLAGS, RPMTAG_CONFLICTVERSION]),
    ("Obsoletes", Role::Field, &[RPMTAG_OBSOLETENAME, RPMTAG_OBSOLETEFLAGS, RPMTAG_OBSOLETEVERSION]),
    ("Recommends", Role::Field, &[RPMTAG_RECOMMENDNAME, RPMTAG_RECOMMENDFLAGS, RPMTAG_RECOMMENDVERSION]),
    ("Supplements", Role::Field, &[RPMTAG_SUPPLEMENTNAME, RPMTAG_SUPPLEMENTFLAGS, RPMTAG_SUPPLEMENTVERSION]),
    ("Version", Role::Field, &[RPMTAG_EPOCH, RPMTAG_VERSION, RPMTAG_RELEASE]),
    ("Summary", Role::Field, &[RPMTAG_SUMMARY]),
    ("Description", Role::Field, &[RPMTAG_DESCRIPTION]),
    ("License", Role::Field, &[RPMTAG_LICENSE]),
    ("Packager", Role::Field, &[RPMTAG_PACKAGER]),
    ("Vendor", Role::Field, &[RPMTAG_VENDOR]),
    ("URL", Role::Field, &[RPMTAG_URL]),
    ("Prefix", Role::Field, &[RPMTAG_PREFIXES]),
];

/// Signatures, digests and sizes. rpm acts on other tags of the signature header, such as files' signatures.
#[rustfmt::skip]
const OF_SIGNING: &[Signature] = &[
    Signature::HEADER_SIGNATURES, Signature::RPMSIGTAG_RSA, Signature::RPMSIGTAG_DSA, Signature::RPMSIGTAG_OPENPGP,
    Signature::RPMSIGTAG_SHA256, Signature::RPMSIGTAG_RESERVEDSPACE, Signature::RPMSIGTAG_SIZE,
    Signature::RPMSIGTAG_LONGSIZE, Signature::RPMSIGTAG_PAYLOADSIZE, Signature::RPMSIGTAG_LONGARCHIVESIZE,
];

/// The values of each tag, as text.
type Tags = BTreeMap<u32, Vec<String>>;

pub fn add(mut input: impl Read, found: &mut Contents) -> Result<()> {
    let (rpm, mut tags) = (read(&mut input)?, Tags::new());
    for (tag, data) in rpm.metadata.header.get_all_entries()? {
        if tags.insert(tag, values(data)).is_some() {
            found.add(format!("RPM/tag {tag}"), Member { is_repeated: true, ..Member::of(Role::Field, "") })?;
        }
    }
    let files = rpm.files()?;
    let sizes = add_files(&files, &mut tags, found)?;
    let listed: Vec<(&str, u64)> = files.iter().map(|file| file.path.as_str()).zip(sizes).collect();

    let codec = tags.get(&(RPMTAG_PAYLOADCOMPRESSOR as u32)).map_or("gzip".into(), |names| names.concat());
    let mut payload = Hashing::new(input);
    let plain = decompress(compressed(&mut payload, Some(&codec))?, &limits::ARCHIVE_UNPACKED)?;
    found.merge("payload", cpio::read(plain, &listed)?);
    io::copy(&mut payload, &mut io::sink())?;
    rpm.check_digests(&payload)?;

    add_fields(tags, found)?;
    other_signature_tags(&rpm)?.into_iter().try_for_each(|(tag, values)| {
        found.add(format!("RPM/signature tag {tag}"), Member::of(Role::Field, Digest::of_value(&values)))
    })
}

/// The path of each file in the header, and the size of its data in the payload.
pub fn payload_files(rpm: &Rpm) -> Result<Vec<(String, u64)>> {
    let (files, tags) = (rpm.files()?, rpm.metadata.header.get_all_entries()?.into_iter());
    let sizes =
        add_files(&files, &mut tags.map(|(tag, data)| (tag, values(data))).collect(), &mut Contents::default())?;
    Ok(files.into_iter().map(|file| file.path).zip(sizes).collect())
}

fn other_signature_tags(rpm: &Rpm) -> Result<Tags> {
    let entries = rpm.metadata.signature.get_all_entries()?.into_iter();
    let others = entries.filter(|(tag, _)| !OF_SIGNING.iter().any(|known| *known as u32 == *tag));
    Ok(others.map(|(tag, data)| (tag, values(data))).collect())
}

fn values(data: IndexData) -> Vec<String> {
    fn texts(numbers: &[impl ToString]) -> Vec<String> {
        numbers.iter().map(ToString::to_string).collect()
    }
    match data {
        IndexData::Null => Vec::new(),
        IndexData::Char(bytes) | IndexData::Int8(bytes) | IndexData::Bin(bytes) => vec![hex::encode(bytes)],
        IndexData::Int16(numbers) => texts(&numbers),
        IndexData::Int32(numbers) => texts(&numbers),
        IndexData::Int64(numbers) => texts(&numbers),
        IndexData::StringTag(text) => vec![text],
        IndexData::StringArray(texts) | IndexData::I18NString(texts) => texts,
    }
}

/// Moves the per-file tags from `tags` into `found`, and returns the size of each file's data in the payload.
fn add_files(files: &[RpmFile], tags: &mut Tags, found: &mut Contents) -> Result<Vec<u64>> {
    // A tag with the wrong number of values stays in `tags`, and is compared whole.
    let mut column = |tag: IndexTag| {
        let fits = tags.get(&(tag as u32)).is_some_and(|values| values.len() == files.len());
        fits.then(|| tags.remove(&(tag as u32))).flatten().unwrap_or_else(|| vec![String::new(); files.len()])
    };
    let row = |columns: &[Vec<String>], index: usize| {
        columns.iter().map(|column| column[index].as_str()).collect::<Vec<_>>().join("\0")
    };
    let modes = column(RPMTAG_FILEMODES);
    let content = [RPMTAG_LONGFILESIZES, RPMTAG_FILESIZES, RPMTAG_FILEDIGESTS, RPMTAG_FILELINKTOS].map(&mut column);
    let owner = [RPMTAG_FILEUSERNAME, RPMTAG_FILEGROUPNAME].map(&mut column);
    let inode = [RPMTAG_FILEDEVICES, RPMTAG_FILEINODES].map(&mut column);
    let attributes = [RPMTAG_FILEFLAGS, RPMTAG_FILECAPS, RPMTAG_FILEVERIFYFLAGS, RPMTAG_FILELANGS, RPMTAG_FILERDEVS]
        .map(&mut column);
    let mut first_names = HashMap::new();
    for (index, RpmFile { path, mode, .. }) in files.iter().enumerate() {
        // Files with one inode are hard links.
        let first_name = *first_names.entry(row(&inode, index)).or_insert(path);
        let member = Member {
            file_type: modes[index].parse::<u32>().unwrap_or_default() >> 12,
            content: row(&content, index),
            mode: *mode,
            owner: row(&owner, index),
            attributes: row(&attributes, index) + if first_name == path { "" } else { first_name },
            ..Member::default()
        };
        found.add(path.clone(), member)?;
    }
    // Of a file's hard links, only the last has the data.
    let last_names: HashMap<String, usize> = (0..files.len()).map(|index| (row(&inode, index), index)).collect();
    let size = |(index, size): (usize, &String)| match last_names[&row(&inode, index)] == index {
        true => size.parse().unwrap_or_default(),
        false => 0,
    };
    Ok(content[0].iter().enumerate().map(size).collect())
}

fn add_fields(mut tags: Tags, found: &mut Contents) -> Result<()> {
    tags.retain(|tag, _| !LEFT_OUT.iter().any(|left_out| *left_out as u32 == *tag));
    tags.get_mut(&(RPMTAG_DESCRIPTION as u32)).into_iter().flatten().for_each(|text| *text = words(text));
    // This requirement follows from the compression.
    let names = tags.get(&(RPMTAG_REQUIRENAME as u32));
    if let Some(index) = names.and_then(|names| names.iter().position(|name| name == "rpmlib(PayloadIsZstd)")) {
        for tag in [RPMTAG_REQUIRENAME, RPMTAG_REQUIREFLAGS, RPMTAG_REQUIREVERSION] {
            if let Some(values) = tags.get_mut(&(tag as u32)).filter(|values| index < values.len()) {
                values.remove(index);
            }
        }
    }
    for (name, role, group) in NAMED {
        let values: Vec<_> = group.iter().map(|tag| tags.remove(&(*tag as u32))).collect();
        if values.iter().any(Option::is_some) {
            found.add(format!("RPM/{name}"), Member::of(*role, Digest::of_value(&values)))?;
        }
    }
    tags.iter().try_for_each(|(tag, values)| {
        found.add(format!("RPM/tag {tag}"), Member::of(Role::Field, Digest::of_value(values)))
    })
}

/// Equal for rpms with the same bytes, but for their signatures.
pub fn unsigned_rpm_digest(mut input: impl Read) -> Result<Digest> {
    let (rpm, mut payload) = (read(&mut input)?, Hashing::new(input));
    io::copy(&mut payload, &mut io::sink())?;
    Ok(Digest::of_value(&(other_signature_tags(&rpm)?, rpm.content(), payload.digest())))
}
