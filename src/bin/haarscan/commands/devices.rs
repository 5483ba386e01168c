//! `haarscan devices`.

use anyhow::Result;
use haarscan::{Device, Error};

use super::{Status, print};

pub fn run() -> Result<Status> {
    let line = |name: &str, description: Result<String, Error>| {
        let text = description.unwrap_or_else(|reason| format!("unavailable: {reason}"));
        format!("{name:7} {text}\n")
    };
    let describe = |device: Device| line(&device.to_string(), device.describe());
    let list = |name, devices: Result<Vec<Device>, Error>| match devices {
        Ok(devices) => devices.into_iter().map(describe).collect(),
        Err(reason) => line(name, Err(reason)),
    };
    print(
        describe(Device::Cpu)
            + &list("cuda", Device::cards())
            + &list("opencl", Device::opencl_devices()),
    )
}
