//! The package that gives clients every key of the repository.

use std::sync::Arc;

use minijinja::context;

use crate::archive::{ChunkCache, Codec, Compression, Effort};
use crate::model::{About, Entry, FileList, Format, ReleaseStage, Result, Scripts, Version, template, wording};
use crate::pack::{Package, write_file};
use crate::repo::index::read_record;
use crate::repo::publish::Publisher;
use crate::repo::state::Repository;
use crate::store::Upload;
use crate::store::cache::Cache;

pub fn name(repository: &Repository<'_>) -> String {
    format!("{}-keyring", repository.settings.name)
}

/// Adds the package to every distro of every channel.
pub fn publish(publisher: &Publisher<'_>, cache: &Cache) -> Result<()> {
    let chunks = ChunkCache::new(cache, Compression { codec: Codec::Gzip, effort: Effort::Fast });
    let mut packed = Vec::new();
    for format in [Format::Deb, Format::Rpm] {
        let file = publisher.storage.new_scratch_file(&format!("keyring.{}", format.name()))?;
        write_file(&file, &package(&publisher.repository, format)?, &chunks, Some(publisher.signer))?;
        packed.push((format, Arc::new(read_record(&file, format)?), Upload::Scratch(file)));
    }
    for (_, snapshot) in publisher.repository.readable_channels()?.into_values() {
        let mut draft = publisher.draft(snapshot.channel)?;
        for (name, stored) in &snapshot.subrepos {
            if let Some((_, record, source)) = packed.iter().find(|(format, ..)| Some(*format) == stored.kind.format())
                && draft.open(name, stored.kind)?.get(&record.path).is_none()
            {
                draft.add(name, record.clone(), source.clone())?;
            }
        }
        publisher.commit(&mut draft, "announce a new key")?;
    }
    publisher.finish()?;
    publisher.change_journal(|journal| journal.announces_key = false)
}

/// Its version counts the keys, so each rotation is an upgrade.
fn package(repository: &Repository<'_>, format: Format) -> Result<Package> {
    let (name, keys) = (&repository.settings.name, &repository.keys);
    let (key_file, text, script) = match format {
        Format::Deb => (format!("/usr/share/keyrings/{name}-keyring.asc"), keys.armored_as_one()?, "keyring/deb.sh"),
        _ => (format!("/etc/pki/rpm-gpg/RPM-GPG-KEY-{name}"), keys.armored()?, "keyring/rpm.sh"),
    };
    // The first key's first line survives every rotation. It tells this repository's files from those of another with the same name.
    let first_key_line = text.lines().skip_while(|line| !line.is_empty()).nth(1).unwrap_or_default();
    let after_install = Some(template::render(script, &context!(name, key_file => &key_file, first_key_line))?);
    let version = Version {
        product: format!("{}.0.0", keys.certificates().len()).parse()?,
        stage: ReleaseStage::Final,
        release: 1,
    };
    let about = About {
        summary: format!("The keys that sign the {name} repository"),
        license: "CC0-1.0".into(),
        maintainer: keys.certificates().last().map(|key| wording::one_line(&key.user())).unwrap_or_default(),
        vendor: Some(wording::one_line(&repository.settings.origin)),
        ..About::default()
    };
    let files = FileList::new([Entry::generated(&key_file[1..], 0o644, text.as_bytes())])?;
    let package = Package::plain(format, self::name(repository), version, about, files);
    Ok(Package { scripts: Scripts { after_install, ..Scripts::default() }, ..package })
}
