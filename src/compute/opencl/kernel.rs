//! Building kernels, and launching them.

use std::ffi::{CStr, CString, c_void};
use std::ptr;

use bytemuck::Pod;
use cl3::command_queue::enqueue_nd_range_kernel;
use cl3::info_type::InfoType;
use cl3::kernel::{
    CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_work_group_info, release_kernel,
    set_kernel_arg,
};
use cl3::program::*;

use super::binaries::CachedBinary;
use super::raw::{ClResult, During, Handle, discard_event};
use super::{Buffer, ClDevice, Queue, Table};
use crate::types::{Error, Result};

/// The compiled kernels of one source text.
pub struct Program {
    device: ClDevice,
    handle: Handle,
}

impl Program {
    /// Compiles OpenCL C 1.2, or loads what an earlier run compiled.
    pub fn build(device: &ClDevice, source: &str, options: &str) -> Result<Self> {
        // Some compilers print their warnings to standard error, which is the user's.
        let options =
            CString::new(format!("-cl-std=CL1.2 -w {options}")).expect("options have no NUL");
        let cached = CachedBinary::new(format!("{}\n{options:?}\n{source}", device.identity()?));
        if let Some(program) =
            cached.load().and_then(|binary| Self::from_binary(device, &binary, &options).ok())
        {
            return Ok(program);
        }
        log::info!("compiling the OpenCL kernels");
        let program = Self::compile(
            device,
            create_program_with_source(device.context.raw(), &[source]),
            &options,
        )?;
        if let Ok(InfoType::VecVecUchar(compiled)) =
            get_program_info(program.handle.raw(), CL_PROGRAM_BINARIES)
        {
            cached.store(&compiled.concat());
        }
        Ok(program)
    }

    /// Makes a kernel. Each queue needs its own, since a kernel object stores its arguments.
    pub fn kernel(&self, name: &'static CStr) -> Result<Kernel> {
        let step = format!("loading {}", name.to_string_lossy());
        let raw = create_kernel(self.handle.raw(), name).during(&step)?;
        // SAFETY: it is a new kernel.
        let handle = unsafe { Handle::new(raw, release_kernel) };
        let largest_group =
            get_kernel_work_group_info(raw, self.device.id(), CL_KERNEL_WORK_GROUP_SIZE)
                .during(step)?;
        Ok(Kernel {
            name,
            handle,
            largest_group: self.device.largest_group()?.min(largest_group.into()),
        })
    }

    fn from_binary(device: &ClDevice, binary: &[u8], options: &CStr) -> Result<Self> {
        // SAFETY: the device is the context's, and this same driver made the binary for it.
        let raw =
            unsafe { create_program_with_binary(device.context.raw(), &[device.id()], &[binary]) };
        Self::compile(device, raw, options)
    }

    fn compile(device: &ClDevice, created: ClResult<*mut c_void>, options: &CStr) -> Result<Self> {
        const STEP: &str = "compiling the kernels";
        // SAFETY: it is a new program.
        let handle = unsafe { Handle::new(created.during(STEP)?, release_program) };
        if let Err(error) =
            build_program(handle.raw(), &[device.id()], options, None, ptr::null_mut()).during(STEP)
        {
            let log = get_program_build_data(handle.raw(), device.id(), CL_PROGRAM_BUILD_LOG)
                .unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            let lines: Vec<_> = log.trim_end_matches('\0').lines().take(3).map(str::trim).collect();
            return Err(Error::Device(format!("{error}; the compiler says: {}", lines.join(" "))));
        }
        Ok(Self { device: device.clone(), handle })
    }
}

pub struct Kernel {
    name: &'static CStr,
    handle: Handle,
    largest_group: usize,
}

/// The work-groups of a launch, which is one-dimensional.
#[derive(Clone, Copy)]
pub struct Launch {
    pub groups: usize,
    pub group_size: usize,
}

impl Kernel {
    /// The most work-items that one of the kernel's groups can have on this device.
    pub fn largest_group(&self) -> usize {
        self.largest_group
    }

    /// A launch of at least `count` work-items, for a kernel that does not care how they are
    /// grouped.
    pub fn items(&self, count: usize) -> Launch {
        let group_size = self.largest_group.min(64);
        Launch { groups: count.div_ceil(group_size).max(1), group_size }
    }

    /// Queues the kernel.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters in number, order and type. With those and
    /// `launch`, the kernel must stay within their memory, and leave each `Table` unwritten.
    pub unsafe fn launch(
        &mut self,
        queue: &mut Queue,
        launch: Launch,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let (kernel, queue) = (self.handle.raw(), queue.handle.raw());
        let (items, none) = (launch.groups * launch.group_size, ptr::null());
        // SAFETY: the caller vouches for the arguments, whose values the driver copies at once.
        let queued = unsafe {
            let set =
                (0..).zip(arguments).try_for_each(|(index, argument)| argument.set(kernel, index));
            set.and_then(|()| {
                discard_event(enqueue_nd_range_kernel(
                    queue,
                    kernel,
                    1,
                    none,
                    &items,
                    &launch.group_size,
                    0,
                    ptr::null(),
                ))
            })
        };
        queued.during(format_args!("launching {}", self.name.to_string_lossy()))
    }
}

/// What a kernel can be given: a plain value, a [`Buffer`], a [`Table`] or [`LocalMemory`].
pub trait Argument {
    /// # Safety
    /// `kernel` must be one that no other thread is using.
    unsafe fn set(&self, kernel: *mut c_void, index: u32) -> ClResult<()>;
}

/// An argument that gives each work-group this many bytes of local memory.
pub struct LocalMemory(pub usize);

impl<T: Pod> Argument for T {
    unsafe fn set(&self, kernel: *mut c_void, index: u32) -> ClResult<()> {
        // SAFETY: the value has that size.
        unsafe { set_kernel_arg(kernel, index, size_of::<T>(), ptr::from_ref(self).cast()) }
    }
}

impl<T> Argument for Buffer<T> {
    unsafe fn set(&self, kernel: *mut c_void, index: u32) -> ClResult<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.memory.raw().expose_provenance().set(kernel, index) }
    }
}

impl<T> Argument for Table<T> {
    unsafe fn set(&self, kernel: *mut c_void, index: u32) -> ClResult<()> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.memory.raw().expose_provenance().set(kernel, index) }
    }
}

impl Argument for LocalMemory {
    unsafe fn set(&self, kernel: *mut c_void, index: u32) -> ClResult<()> {
        // SAFETY: local memory has a size, which may not be 0, but no value.
        unsafe { set_kernel_arg(kernel, index, self.0.max(1), ptr::null()) }
    }
}
