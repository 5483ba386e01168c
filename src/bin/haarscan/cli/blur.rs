//! `haarscan blur`: `detect --blur`, with the defaults that publishing needs.

use std::path::PathBuf;

use crate::cli::exports::{ExportArgs, Preset};
use crate::cli::preset::PresetArgs;
use crate::cli::run::RunArgs;
use crate::cli::search::Aim;
use crate::cli::values;
use haarscan::{Shape, Style};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
#[command(mut_arg("min_score", |it| it.help("Keep results that score at least S [default for yunet: 0.46, and 0.5 in video]")))]
#[command(mut_arg("all_frames", |it| it.hide(true)))]
pub struct Args {
    /// A directory for the copies, or for one input a file with an image's or a video's extension
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What takes a face's place
    #[arg(long, default_value = "blur")]
    style: Style,
    /// The outline of what is hidden
    #[arg(long, default_value = "ellipse")]
    shape: Shape,
    /// Also hide this part of a box's size on each side
    #[arg(long, value_name = "F", default_value_t = 0.1, value_parser = values::margin)]
    margin: f64,
    /// In a video or animation, keep a face covered this long before and after it is seen
    #[arg(long, value_name = "SECONDS", default_value_t = 0.2, value_parser = values::seconds)]
    hold: f64,
    /// Search photos as videos are searched: eight times as fast, but missing more small faces
    #[arg(long, conflicts_with_all = ["thorough", "boxes"])]
    quick: bool,
    #[command(flatten)]
    shared: PresetArgs,
}

impl From<Args> for RunArgs {
    fn from(Args { output, style, shape, margin, hold, quick, shared }: Args) -> Self {
        let mut exports = ExportArgs::default();
        (exports.blur, exports.blur_margin) = (Some(output), margin);
        exports.preset = Some(Preset::Blur { style, shape, hold });
        let mut run = shared.with(exports);
        run.input.all_frames = true;
        run.search.aim = if quick { Aim::HideQuickly } else { Aim::Hide };
        run
    }
}
