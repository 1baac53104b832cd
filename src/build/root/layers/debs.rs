//! `debs`: the files of some debs, without their dependencies and without running their scripts.

use std::io::BufReader;
use std::path::Path;

use super::apt_packages;
use crate::archive::{ar, unpack_root_tar};
use crate::build::root::provider::{LayerContext, LayerMaterial, LayerProvider, MachineNeed, pinned_id};
use crate::model::{Context, Digest, Error, Result, wording};
use crate::store::cache::{Cache, StatCache};
use crate::workspace::{AptPackages, Layer, Pin};

pub struct DebsLayer<'a>(pub &'a AptPackages);

impl LayerProvider for DebsLayer<'_> {
    fn label(&self) -> String {
        format!("debs {}", wording::some_of(&self.0.packages, 2))
    }

    fn id(&self, layer: &Layer, _: &Cache, _: &StatCache<Digest>) -> Result<Digest> {
        Ok(pinned_id(layer, |checksums| Digest::of_value(&("debs", checksums))))
    }

    fn unpack(&self, layer: &Layer, context: &LayerContext<'_>, into: &Path) -> Result<()> {
        let pin = layer.pin.as_ref().ok_or_else(|| context.no_pin())?;
        let debs = apt_packages::download(self.0, &pin.packages, context)?;
        let sizes = debs.iter().map(|deb| Ok(fs_err::metadata(deb)?.len())).collect::<Result<Vec<u64>>>()?;
        let (total, mut done) = (sizes.iter().sum::<u64>().max(1), 0);
        for ((deb, size), pinned) in debs.iter().zip(sizes).zip(&pin.packages) {
            context.log.write_line(&format!("[{}%] unpacking {}", done * 100 / total, pinned.name))?;
            done += size;
            ar::for_each_member(BufReader::new(fs_err::File::open(deb)?), |name, member| {
                if name.starts_with("data.tar") {
                    unpack_root_tar(member, into)?;
                }
                Ok(true)
            })
            .context(|| deb.display())?;
        }
        Ok(())
    }

    fn unusable_path(&self, layer: &Layer) -> Option<(&Path, Error)> {
        apt_packages::missing_key(self.0, layer)
    }

    fn machine_needs(&self, layer: &Layer, _: &str, _: &dyn Fn() -> bool) -> Vec<MachineNeed> {
        apt_packages::machine_needs(self.0, layer, true)
    }

    fn resolve(&self, context: &LayerContext<'_>) -> Result<Pin> {
        Ok(Pin { packages: apt_packages::resolve(self.0, context)?, ..Pin::default() })
    }

    fn pin_origin(&self, _: &Cache) -> Option<String> {
        Some(self.0.repositories.iter().map(|source| source.line.as_str()).collect())
    }

    fn materials(&self, pin: &Pin) -> Vec<LayerMaterial> {
        apt_packages::materials(pin)
    }
}
