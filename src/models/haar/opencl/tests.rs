//! Run the ignored tests where there is an OpenCL device of any kind:
//! `cargo test opencl -- --ignored`.

use super::{Capabilities, HaarOnOpenCl};
use crate::compute::opencl::ClDevice;
use crate::models::haar::gpu::generate::Build;
use crate::models::haar::made_up::assert_equals_reference;
use crate::models::haar::recorded::assert_equals_opencv;
use crate::models::haar::{Backend, Rules};

/// A prelude that takes f64 away, and makes square roots err by up to 3 units in the last place, in
/// either direction. That is all that OpenCL 1.2 promises.
const POOR_ARITHMETIC: &str = "
#define double no_such_type
static float poor_root(float square) {
    const float root = sqrt(square);
    return isnormal(root) ? as_float(as_uint(root) + as_uint(square) % 7 - 3) : root;
}
#undef sqrt
#define sqrt poor_root
";

fn check(cases: u32, build: Build, limit: impl Fn(Capabilities) -> Capabilities) {
    let device = ClDevice::open(0).unwrap();
    let capabilities =
        limit(Capabilities { forced: Some(build), ..Capabilities::of(&device).unwrap() });
    let open = |rules: &[Rules]| -> Box<dyn Backend> {
        Box::new(HaarOnOpenCl::with_capabilities(&device, rules, &capabilities).unwrap())
    };
    assert_equals_reference(cases, open);
    assert_equals_opencv(open);
}

#[test]
#[ignore = "needs OpenCL"]
fn the_kernels_equal_the_reference_and_opencv() {
    check(120, Build::General, |all| all);
}

#[test]
#[ignore = "needs OpenCL"]
fn the_general_kernel_is_exact_on_the_poorest_device_that_the_standard_allows() {
    check(120, Build::General, poorest);
}

#[test]
#[ignore = "needs OpenCL"]
fn the_specialised_kernel_is_exact_on_the_poorest_device() {
    check(8, Build::Specialised, poorest);
}

fn poorest(all: Capabilities) -> Capabilities {
    Capabilities {
        local_memory: 32 << 10,
        group_size: 32,
        compute_units: 0,
        prelude: POOR_ARITHMETIC,
        options: "-cl-denorms-are-zero",
        ..all
    }
}
