//! Finding devices, and opening them.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use bytemuck::Pod;
use cl3::context::{CL_CONTEXT_PLATFORM, create_context, release_context};
use cl3::device::*;
use cl3::platform::get_platform_ids;

use super::raw::{During, Handle, NO_DRIVER};
use crate::types::{Error, Result};

/// An open device. Clones refer to the same one.
#[derive(Clone, Debug)]
pub struct ClDevice {
    listed: &'static ListedDevice,
    pub(super) context: Arc<Handle>,
}

/// A device that a driver offers.
#[derive(Debug)]
struct ListedDevice {
    platform: Id,
    id: Id,
    is_gpu: bool,
    /// The context, which all who have the device open share.
    context: Mutex<Weak<Handle>>,
}

/// The identifier of a platform or a device. It stays valid for the life of the process.
#[derive(Clone, Copy, Debug)]
struct Id(*mut c_void);

// SAFETY: OpenCL lets any thread use an identifier.
unsafe impl Send for Id {}
// SAFETY: OpenCL lets several threads use an identifier at once.
unsafe impl Sync for Id {}

impl ClDevice {
    /// The number of devices, of which the GPUs are numbered first. Fails if there is none.
    pub fn count() -> Result<usize> {
        Ok(all()?.len())
    }

    /// Whether there is a device with this number, and it is a GPU.
    pub fn is_gpu(number: usize) -> bool {
        all().is_ok_and(|all| all.get(number).is_some_and(|listed| listed.is_gpu))
    }

    pub fn open(number: usize) -> Result<Self> {
        let all = all()?;
        let listed = all.get(number).ok_or_else(|| {
            let last = all.len() - 1;
            Error::Device(format!(
                "there is no opencl:{number}; the last OpenCL device is opencl:{last}"
            ))
        })?;
        if let Some(reason) = listed.unsuitability()? {
            return Err(Error::Device(format!("{} {reason}", listed.text(CL_DEVICE_NAME)?)));
        }
        Ok(Self { listed, context: listed.context()? })
    }

    pub fn describe(&self) -> Result<String> {
        let (name, version) = (self.listed.text(CL_DEVICE_NAME)?, self.listed.version()?);
        let kind = if self.listed.is_gpu { "" } else { " (not a GPU)" };
        let mebibytes = self.listed.number::<u64>(CL_DEVICE_GLOBAL_MEM_SIZE)? >> 20;
        Ok(format!("{name}{kind}, OpenCL {version}, {mebibytes} MiB"))
    }

    /// The most local memory that a work-group can have, in bytes.
    pub fn local_memory(&self) -> Result<usize> {
        Ok(self.listed.number::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)? as usize)
    }

    pub fn compute_units(&self) -> Result<usize> {
        Ok(self.listed.number::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)? as usize)
    }

    pub fn has_extension(&self, name: &str) -> Result<bool> {
        Ok(self.listed.text(CL_DEVICE_EXTENSIONS)?.split(' ').any(|own| own == name))
    }

    /// The most work-items that a one-dimensional group of any kernel can have.
    pub(super) fn largest_group(&self) -> Result<usize> {
        self.listed.number(CL_DEVICE_MAX_WORK_ITEM_SIZES)
    }

    /// A text that differs between any two devices or drivers whose compiled programs might differ.
    pub(super) fn identity(&self) -> Result<String> {
        let properties = [CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION];
        Ok(properties
            .map(|property| self.listed.text(property))
            .into_iter()
            .collect::<Result<Vec<_>>>()?
            .join("\n"))
    }

    pub(super) fn id(&self) -> *mut c_void {
        self.listed.id.0
    }
}

/// All devices. They are searched for only once, because some drivers crash if several threads
/// start them.
fn all() -> Result<&'static [ListedDevice]> {
    static ALL: OnceLock<std::result::Result<Vec<ListedDevice>, String>> = OnceLock::new();
    let all = ALL.get_or_init(|| search().map_err(|error| error.to_string()));
    all.as_deref().map_err(|reason| Error::Device(reason.clone()))
}

/// Lists the devices of all drivers, GPUs first. A broken driver hides only its own devices.
fn search() -> Result<Vec<ListedDevice>> {
    let (mut all, mut fault) = (Vec::new(), Error::Device(NO_DRIVER.to_owned()));
    for platform in get_platform_ids().during("starting the drivers")? {
        match devices_of(Id(platform)) {
            Ok(devices) => all.extend(devices),
            Err(error) => {
                log::info!("{error}");
                fault = error;
            }
        }
    }
    all.sort_by_key(|listed| !listed.is_gpu);
    if all.is_empty() { Err(fault) } else { Ok(all) }
}

fn devices_of(platform: Id) -> Result<Vec<ListedDevice>> {
    let ids = |kind| get_device_ids(platform.0, kind).during("listing devices");
    let (all, gpus) = (ids(CL_DEVICE_TYPE_ALL)?, ids(CL_DEVICE_TYPE_GPU)?);
    if all.is_empty() {
        return Err(Error::Device("an OpenCL driver is installed, but finds no device".to_owned()));
    }
    let listed = |id| ListedDevice {
        platform,
        id: Id(id),
        is_gpu: gpus.contains(&id),
        context: Mutex::default(),
    };
    Ok(all.into_iter().map(listed).collect())
}

impl ListedDevice {
    /// The reason why the device cannot be used for exact results, if there is one.
    fn unsuitability(&self) -> Result<Option<String>> {
        let is_set = |property| Ok::<_, Error>(self.number::<u32>(property)? != 0);
        let version = self.version()?;
        Ok(Some(if matches!(&*version, "1.0" | "1.1") {
            format!("has OpenCL {version}, but 1.2 is needed")
        } else if self.text(CL_DEVICE_PROFILE)? != "FULL_PROFILE" {
            "has only the embedded profile, whose arithmetic is not exact enough".to_owned()
        } else if !is_set(CL_DEVICE_AVAILABLE)? {
            "is not available".to_owned()
        } else if !is_set(CL_DEVICE_COMPILER_AVAILABLE)? {
            "has no compiler".to_owned()
        } else if is_set(CL_DEVICE_ENDIAN_LITTLE)? != cfg!(target_endian = "little") {
            "has another byte order than the CPU".to_owned()
        } else {
            return Ok(None);
        }))
    }

    fn context(&self) -> Result<Arc<Handle>> {
        let mut shared = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = shared.upgrade() {
            return Ok(context);
        }
        let properties = [CL_CONTEXT_PLATFORM, self.platform.0 as isize, 0];
        let raw = create_context(&[self.id.0], properties.as_ptr(), None, ptr::null_mut())
            .during("opening the device")?;
        // SAFETY: it is a new context.
        let context = Arc::new(unsafe { Handle::new(raw, release_context) });
        *shared = Arc::downgrade(&context);
        Ok(context)
    }

    /// The version's number, such as "1.2". The driver gives "OpenCL 1.2" and then its maker's
    /// text.
    fn version(&self) -> Result<String> {
        Ok(self.text(CL_DEVICE_VERSION)?.split(' ').nth(1).unwrap_or_default().to_owned())
    }

    fn text(&self, property: u32) -> Result<String> {
        let bytes = get_device_data(self.id.0, property).during("querying the device")?;
        Ok(String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned())
    }

    /// A numeric property of the device, or the first element of one that is an array.
    fn number<T: Pod>(&self, property: u32) -> Result<T> {
        let mut bytes = get_device_data(self.id.0, property).during("querying the device")?;
        bytes.resize(size_of::<T>(), 0);
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }
}
