//! The kernels' source, which the driver compiles for each kind of cascade.

use super::Capabilities;
use crate::compute::opencl::{ClDevice, Program};
use crate::models::haar::gpu::layout::Memory;
use crate::models::haar::{Method, Rules};
use crate::types::Result;

/// The files of `opencl/haar/`, one after another. Not every driver can include files.
macro_rules! joined {
    ($($name:literal),*) => {
        concat!($(
            "#line 1 \"", $name, ".cl\"\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/opencl/haar/", $name, ".cl")),
        )*)
    };
}

const SCAN: &str = joined!(
    "abi",
    "blend",
    "prefix_sums",
    "group",
    "integrals",
    "norms",
    "rules",
    "survivors",
    "scan"
);
const VIEWS: &str = joined!("abi", "blend", "prefix_sums", "views");

pub fn build_views(device: &ClDevice) -> Result<Program> {
    Program::build(device, VIEWS, "")
}

pub fn build_scan(
    device: &ClDevice,
    rules: &Rules,
    memory: Memory,
    capabilities: &Capabilities,
) -> Result<Program> {
    let switches = [
        ("IS_IMAGE", rules.method == Method::Image),
        ("IS_INTEGRAL", rules.method == Method::Integral),
        ("IS_FEATURES", rules.method == Method::Features),
        ("IS_LBP", rules.cascade.is_lbp()),
        ("IS_IN_LOCAL_MEMORY", memory == Memory::Shared),
    ];
    let switches =
        switches.map(|(name, is_set)| format!("-D{name}={} ", u8::from(is_set))).concat();
    Program::build(
        device,
        &format!("{}{SCAN}", capabilities.prelude),
        &(switches + capabilities.options),
    )
}
