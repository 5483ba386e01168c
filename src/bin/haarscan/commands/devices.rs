//! `haarscan devices`.

use anyhow::Result;
use haarscan::{Device, Error};

use super::{Status, print};

pub fn run() -> Result<Status> {
    let line = |name: &str, description: Result<String, Error>| {
        let text = description.unwrap_or_else(|reason| format!("unavailable: {reason}"));
        format!("{name:8}{text}\n")
    };
    let describe = |device: Device| line(&device.to_string(), device.describe());
    let gpus = match Device::cards() {
        Ok(gpus) => gpus.into_iter().map(describe).collect(),
        Err(reason) => line("cuda", Err(reason)),
    };
    print(describe(Device::Cpu) + &gpus)
}
