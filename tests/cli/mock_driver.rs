//! A mock `libcuda.so`, which `driver.rs` compiles. Its GPU accepts all work and does none.
//!
//! `MOCK_FAILURE` holds the name of a function, a space, and the code that the function returns.

use std::ffi::c_void;
use std::{env, ptr};

fn status(function: &str) -> u32 {
    let failure = env::var("MOCK_FAILURE").unwrap();
    let (failing, code) = failure.split_once(' ').unwrap();
    if failing == function { code.parse().unwrap() } else { 0 }
}

/// Defines functions that only return a status.
macro_rules! commands {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> u32 {
            status(stringify!($name))
        }
    )*};
}

/// Defines functions that also give a value through their first argument.
macro_rules! queries {
    ($value:expr, $kind:ty: $($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(out: &mut $kind) -> u32 {
            *out = $value;
            status(stringify!($name))
        }
    )*};
}

commands! {
    cuInit, cuCtxSetCurrent, cuCtxSynchronize, cuDevicePrimaryCtxRelease_v2, cuModuleUnload,
    cuFuncSetAttribute, cuLaunchKernel, cuStreamSynchronize, cuStreamDestroy_v2, cuMemFreeAsync,
    cuMemFreeHost, cuMemsetD8Async, cuMemcpyHtoDAsync_v2, cuMemcpyDtoHAsync_v2, cuEventSynchronize,
    cuEventRecord, cuEventDestroy_v2
}
queries!(1, i32: cuDeviceGetCount, cuDeviceGet);
queries!(100_000, i32: cuDeviceGetAttribute);
queries! {
    ptr::dangling_mut(), *mut c_void: cuDevicePrimaryCtxRetain, cuCtxGetCurrent, cuModuleLoadData,
    cuModuleGetFunction, cuStreamCreate, cuEventCreate, cuMemAllocAsync
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: &mut *mut u8, bytes: usize) -> u32 {
    *out = vec![0u128; bytes / 16].leak().as_mut_ptr().cast();
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(_code: u32, out: &mut *const std::ffi::c_char) -> u32 {
    *out = c"the mock's words".as_ptr();
    0
}
