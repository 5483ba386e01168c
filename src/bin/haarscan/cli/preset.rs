//! The options that `blur` and `crop` share.

use std::path::PathBuf;

use super::exports::ExportArgs;
use super::inputs::InputArgs;
use super::outputs::OutputArgs;
use super::resources::{DeviceArgs, ResourceArgs};
use super::run::RunArgs;
use super::search::SearchArgs;
use super::values;

#[derive(clap::Args)]
#[command(mut_arg("cascade", |it| it.default_value("yunet")))]
pub struct PresetArgs {
    /// The quality of JPEG pictures, from 1 to 100 [default: the input's]
    #[arg(long, value_name = "N", value_parser = values::quality())]
    quality: Option<u8>,
    /// Write the records of `detect` to FILE, as JSON lines
    #[arg(long, value_name = "FILE")]
    records: Option<PathBuf>,
    /// Keep the good records in that FILE, and do only the other inputs
    #[arg(long, requires = "records")]
    resume: bool,
    /// Keep no copy of a replaced file that haarscan did not write, or that has changed since
    ///
    /// Without this, each is kept in a directory .haarscan-kept beside the new file.
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    input: InputArgs,
    /// Also take hidden files and folders, and a NAS's thumbnails and bins
    #[arg(long)]
    hidden: bool,
    /// Take the boxes from these records, and search nothing
    ///
    /// FILE is JSON lines from --records or from `detect`, which you may edit. A record needs only
    /// path, any frame, and detections with x, y, width and height. An input with none is an error.
    #[arg(long, value_name = "FILE", conflicts_with_all = SearchArgs::ids())]
    boxes: Option<PathBuf>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

impl PresetArgs {
    /// The run of `detect` that writes these `exports`, and no records unless they are asked for.
    pub fn with(self, mut exports: ExportArgs) -> RunArgs {
        let Self { mut input, search, resources, device, boxes, .. } = self;
        exports.quality = self.quality;
        input.skips_hidden = !self.hidden;
        let output = OutputArgs::of_preset(self.records, self.resume, self.overwrite);
        RunArgs { input, output, exports, search, resources, device, boxes }
    }
}
