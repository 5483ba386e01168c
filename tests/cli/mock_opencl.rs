//! A mock OpenCL library, which `opencl.rs` compiles. Its device accepts all work and does none.
//!
//! `MOCK_FAILURE` holds the name of a function, a space, and the code that the function returns.
//! `MOCK_DEVICE` holds `gpu` or `cpu`, a space, and a version of OpenCL.

use std::ffi::c_void;
use std::{env, ptr};

type Object = *mut c_void;

fn status(function: &str) -> i32 {
    let failure = env::var("MOCK_FAILURE").unwrap_or_default();
    failure.strip_prefix(function).map_or(0, |code| code.trim().parse().unwrap())
}

/// Answers a query, which may ask for the size, the value or both.
fn answer(bytes: &[u8], value: *mut u8, size: Option<&mut usize>) -> i32 {
    if let Some(size) = size {
        *size = bytes.len();
    }
    if !value.is_null() {
        // SAFETY: the caller has allocated the size that an earlier query gave.
        unsafe { value.copy_from(bytes.as_ptr(), bytes.len()) };
    }
    0
}

fn list(count: u32, first: Option<&mut Object>, found: Option<&mut u32>) -> i32 {
    first.into_iter().for_each(|first| *first = ptr::dangling_mut());
    found.into_iter().for_each(|found| *found = count);
    0
}

/// Defines functions that only return a status.
macro_rules! commands {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            status(stringify!($name))
        }
    )*};
}

/// Defines functions that create an object. Each gives its status through one more argument, after
/// the listed ones.
macro_rules! constructors {
    ($($name:ident($($before:ty),*)),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($(_: $before,)* out: &mut i32) -> Object {
            *out = status(stringify!($name));
            ptr::dangling_mut()
        }
    )*};
}

commands! {
    clBuildProgram, clSetKernelArg, clEnqueueNDRangeKernel, clEnqueueWriteBuffer, clEnqueueReadBuffer,
    clEnqueueFillBuffer, clEnqueueUnmapMemObject, clFinish, clReleaseEvent, clReleaseKernel,
    clReleaseProgram, clReleaseMemObject, clReleaseCommandQueue, clReleaseContext
}
constructors! {
    clCreateContext(Object, u32, Object, Object, Object),
    clCreateCommandQueue(Object, Object, u64),
    clCreateBuffer(Object, u64, usize, Object),
    clCreateProgramWithSource(Object, u32, Object, Object),
    clCreateKernel(Object, Object)
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformIDs(_: u32, first: Option<&mut Object>, count: Option<&mut u32>) -> i32 {
    list(1, first, count) + status("clGetPlatformIDs")
}

#[unsafe(no_mangle)]
extern "C" fn clGetDeviceIDs(
    _: Object,
    kinds: u64,
    _: u32,
    first: Option<&mut Object>,
    count: Option<&mut u32>,
) -> i32 {
    let kind = if env::var("MOCK_DEVICE").unwrap().starts_with("gpu") { 4 } else { 2 };
    list(u32::from(kinds & kind != 0), first, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetDeviceInfo(
    _: Object,
    parameter: u32,
    _: usize,
    value: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    const NAME: u32 = 0x102B;
    const PROFILE: u32 = 0x102E;
    const VERSION: u32 = 0x102F;
    let version = format!("OpenCL {}", &env::var("MOCK_DEVICE").unwrap()[4..]);
    let bytes = match parameter {
        NAME => b"Mock",
        PROFILE => b"FULL_PROFILE".as_slice(),
        VERSION => version.as_bytes(),
        _ => &32768u64.to_ne_bytes(),
    };
    answer(bytes, value, size)
}

#[unsafe(no_mangle)]
extern "C" fn clGetKernelWorkGroupInfo(
    _: Object,
    _: Object,
    _: u32,
    _: usize,
    value: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    answer(&256usize.to_ne_bytes(), value, size)
}

#[unsafe(no_mangle)]
extern "C" fn clGetProgramBuildInfo(
    _: Object,
    _: Object,
    _: u32,
    _: usize,
    value: *mut u8,
    size: Option<&mut usize>,
) -> i32 {
    answer(b"scan.cl:1: the mock's words\n\0", value, size)
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueMapBuffer(
    _: Object,
    _: Object,
    _: u32,
    _: u64,
    _: usize,
    bytes: usize,
    _: u32,
    _: Object,
    _: Object,
    out: &mut i32,
) -> *mut u8 {
    *out = 0;
    vec![0; bytes].leak().as_mut_ptr()
}
