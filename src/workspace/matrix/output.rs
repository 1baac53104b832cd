//! The matrix's `[output]`, checked.

use std::collections::BTreeSet;

use super::schema;
use crate::archive::{Codec, Compression, Effort};
use crate::model::{Distro, Error, Format, Result};
use crate::workspace::toml::{Document, Text};

pub struct Output {
    /// Never `Format::Image`: the matrix's `[images]` ask for those.
    pub formats: BTreeSet<Format>,
    pub packages: Compression,
    pub tarballs: Compression,
    pub portable: Distro,
    pub debug: bool,
}

pub(super) const CODECS: [(&str, Codec); 4] =
    [("zstd", Codec::Zstd), ("zst", Codec::Zstd), ("gzip", Codec::Gzip), ("gz", Codec::Gzip)];

pub(super) fn output(doc: &Document, file: &schema::MatrixFile, distros: &[Distro]) -> Result<Output> {
    fn choose<T: Copy>(doc: &Document, text: Option<&Text>, what: &str, options: &[(&str, T)]) -> Result<T> {
        text.map_or(Ok(options[0].1), |text| doc.choice(text, what, options))
    }
    let (output, known) = (&file.output, Vec::from_iter(Format::ALL.iter().map(|&format| (format.name(), format))));
    let format = |text| match doc.choice(text, "a format", &known)? {
        Format::Image if file.images.is_empty() => {
            Err(doc.error(text, "the matrix has no images").help("add a table such as [images.sdk], with a `base`"))
        }
        format => Ok(format),
    };
    let effort =
        choose(doc, output.level.as_ref(), "a level", &[("fast", Effort::Fast), ("smallest", Effort::Smallest)])?;
    let mut codecs = [&CODECS[..], &[("xz", Codec::Xz)]].concat();
    if effort == Effort::Smallest {
        codecs.rotate_right(1);
    }
    let packages = Compression { codec: choose(doc, output.compression.as_ref(), "a compression", &codecs)?, effort };
    let codecs = Vec::from_iter(CODECS.into_iter().rev());
    let tarballs = Compression { codec: choose(doc, output.tarball.as_ref(), "a compression", &codecs)?, effort };
    let candidates = match &output.portable {
        Some(text) => doc.check(text, |name| Distro::select(distros, name))?,
        None => distros.iter().collect(),
    };
    let portable = candidates.into_iter().min_by_key(|distro| distro.glibc).unwrap_or(&distros[0]).clone();
    let mut formats: BTreeSet<Format> = output
        .formats
        .as_ref()
        .map_or(Ok(Format::ALL.iter().copied().collect()), |names| names.iter().map(format).collect())?;
    formats.remove(&Format::Image);
    if output.debug && formats.iter().all(|format| format.is_portable()) {
        let span = output.formats.iter().flatten().next().map_or(doc.start(), |text| doc.span(text));
        return Err(Error::input("debug packages are debs and rpms, and `formats` has neither")
            .at(&span)
            .help("add \"deb\" or \"rpm\", or take out `debug`"));
    }
    Ok(Output { formats, packages, tarballs, portable, debug: output.debug })
}
