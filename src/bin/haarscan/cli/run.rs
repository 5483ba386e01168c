//! All the options of one run of the pipeline: those of `detect`, which `blur` and `crop` fill in.

use std::path::PathBuf;

use haarscan::Device;

use super::exports::ExportArgs;
use super::inputs::InputArgs;
use super::outputs::OutputArgs;
use super::resources::{DeviceArgs, ResourceArgs};
use super::search::SearchArgs;

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub exports: ExportArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub resources: ResourceArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// The records that stand in for a search.
    #[arg(skip)]
    pub boxes: Option<PathBuf>,
}

impl RunArgs {
    /// With no search to do, there is no need to open a GPU.
    pub fn device(&self) -> Device {
        if self.boxes.is_some() { Device::Cpu } else { self.device.device }
    }
}
