//! Finds this machine's GPUs in the topology that AMD's driver reports.

use std::path::{Path, PathBuf};

use rustix::fs::Access;

use crate::model::Target;

const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";
const COMPUTE_DEVICE: &str = "/dev/kfd";

/// The devices of this machine's GPUs of a target, or of any for `None`. The error says why there are none to use.
pub fn devices(target: Option<Target>) -> Result<Vec<PathBuf>, String> {
    let render_node = |node: std::fs::DirEntry| {
        let properties = fs_err::read_to_string(node.path().join("properties")).ok()?;
        let number = |name: &str| {
            properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.trim().parse::<u32>().ok())
        };
        // A CPU is a node too, with the version 0.
        let version = number("gfx_target_version").filter(|version| *version != 0)?;
        let device = PathBuf::from(format!("/dev/dri/renderD{}", number("drm_render_minor")?));
        Some((version, device))
    };
    let all: Vec<_> = Path::new(TOPOLOGY).read_dir().into_iter().flatten().flatten().filter_map(render_node).collect();
    let of_target = all.iter().filter(|(version, _)| target.is_none_or(|target| target.driver_version() == *version));
    let found: Vec<PathBuf> = of_target.map(|(_, device)| device.clone()).collect();
    let Some(first) = found.first() else {
        let reason =
            if all.is_empty() { "this machine has no AMD GPU" } else { "this machine's GPU is of another target" };
        return Err(reason.into());
    };
    let may_open = |device: &Path| rustix::fs::access(device, Access::READ_OK | Access::WRITE_OK).is_ok();
    let closed = |device: &Path| format!("this user cannot open {}", device.display());
    let usable: Vec<PathBuf> = found.iter().filter(|device| may_open(device)).cloned().collect();
    if !may_open(Path::new(COMPUTE_DEVICE)) {
        Err(closed(Path::new(COMPUTE_DEVICE)))
    } else if usable.is_empty() {
        Err(closed(first))
    } else {
        Ok([COMPUTE_DEVICE.into()].into_iter().chain(usable).collect())
    }
}
