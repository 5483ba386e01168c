//! `haarscan crop`: `detect --crop`, for portraits of one size.

use std::path::PathBuf;

use haarscan::Size;

use crate::cli::exports::{ExportArgs, Preset};
use crate::cli::preset::PresetArgs;
use crate::cli::run::RunArgs;
use crate::cli::values;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Args {
    /// A directory for the portraits
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The size of each portrait, in pixels
    #[arg(long, value_name = "N|WxH", default_value = "256", value_parser = values::portrait_size)]
    size: Size,
    /// Turn each face so that its eyes are level
    #[arg(long)]
    align: bool,
    /// Leave at least this part of a box's size on each side
    #[arg(long, value_name = "F", default_value_t = 0.35, value_parser = values::margin)]
    margin: f64,
    #[command(flatten)]
    shared: PresetArgs,
}

impl From<Args> for RunArgs {
    fn from(Args { output, size, align, margin, shared }: Args) -> Self {
        let mut exports = ExportArgs::default();
        (exports.crop, exports.crop_margin) = (Some(output), margin);
        exports.preset = Some(Preset::Crop { size, aligns: align });
        shared.with(exports)
    }
}
