//! What `--resume` compares between runs. The keys and values are a stored format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args as _, Command, FromArgMatches};
use haarscan::{Pyramid, Settings};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cli::cascades;
use crate::cli::exports::Preset;
use crate::cli::run::RunArgs;
use crate::cli::search::Setup;
use crate::resume::StoredSettings;

/// The run's, and those of a run that is given no options.
pub fn stored_and_default_settings(args: &RunArgs, setup: &Setup) -> Result<[StoredSettings; 2]> {
    let no_options =
        RunArgs::augment_args(Command::new("detect")).try_get_matches_from(["", "-"])?;
    let defaults = stored_settings(&RunArgs::from_arg_matches(&no_options)?, &Settings::default())?;
    let mut stored = stored_settings(args, &setup.settings)?;
    stored.extend(of_preset(args, &setup.video_settings)?);
    Ok([stored, defaults])
}

/// The keys that only `blur` and `crop` have.
fn of_preset(args: &RunArgs, in_video: &Settings) -> Result<StoredSettings> {
    let boxes = args.boxes.as_deref().map(file_hash).transpose()?;
    Ok(serde_json::from_value(match args.exports.preset {
        None => json!({}),
        Some(Preset::Blur { style, shape, hold }) => {
            let video = (in_video.min_score, in_video.mirror, in_video.double);
            json!({"boxes": boxes, "style": style, "shape": shape, "hold": hold, "thorough": video})
        }
        Some(Preset::Crop { size, aligns }) => {
            json!({"boxes": boxes, "size": size.to_string(), "align": aligns})
        }
    })?)
}

/// It holds `settings` rather than the options as typed, since a preset may change its meaning.
fn stored_settings(
    RunArgs { input, search, exports, .. }: &RunArgs,
    settings: &Settings,
) -> Result<StoredSettings> {
    let cascades: Vec<_> =
        search.cascade.iter().map(|it| cascade_hash(it)).collect::<Result<_>>()?;
    let regions: Vec<_> =
        settings.regions.iter().map(|it| (it.x, it.y, it.width, it.height)).collect();
    let (pyramid, pixel_step) = match settings.pyramid {
        Pyramid::Integral { pixel_step } => ("integral", Some(pixel_step)),
        Pyramid::Features => ("features", None),
        _ => ("image", None),
    };
    // As a sequence of parts, so that `out/` equals `out`.
    let place = |path: &Option<PathBuf>| {
        path.as_ref().map(|it| it.components().collect::<PathBuf>().display().to_string())
    };
    let stored = json!({
        "cascade": cascades,
        "pool": settings.pool,
        "scale-factor": settings.scale_factor,
        "min-neighbors": settings.min_neighbors,
        "min-size": settings.min_size.to_string(),
        "max-size": settings.max_size.to_string(),
        "equalize": settings.equalize,
        "pyramid": pyramid,
        "pixel-step": pixel_step,
        "min-score": settings.min_score,
        "largest": settings.largest,
        "roi": regions,
        "mask": search.mask.as_deref().map(file_hash).transpose()?,
        "mirror": settings.mirror,
        "rotate": settings.rotations,
        "double": settings.double,
        "scales": settings.soft.scales,
        "channels": settings.soft.recipe.map(|it| format!("{it:?}").to_lowercase()),
        "pad": settings.soft.padding,
        "no-suppress": !settings.soft.suppress,
        "all-frames": input.all_frames,
        "annotate": place(&exports.annotate),
        "blur": place(&exports.blur),
        "blur-margin": exports.blur_margin,
        "crop": place(&exports.crop),
        "crop-margin": exports.crop_margin,
        "label": exports.label,
        "quality": exports.quality,
        "yolo": place(&exports.yolo),
    });
    Ok(serde_json::from_value(stored)?)
}

/// A built-in cascade never changes, so its name serves.
fn cascade_hash(name: &Path) -> Result<String> {
    if cascades::is_file(name) { file_hash(name) } else { Ok(name.display().to_string()) }
}

fn file_hash(path: &Path) -> Result<String> {
    ensure!(path.is_file(), "{}: --resume cannot check a pipe; name a file", path.display());
    let digest = Sha256::digest(fs::read(path).with_context(|| path.display().to_string())?);
    Ok(digest.iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}")))
}
