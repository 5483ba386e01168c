//! The real binary, run in a scratch directory.

mod blur;
mod blur_video;
mod commands;
mod crop;
mod damage;
mod decoding;
#[cfg(target_os = "linux")]
mod driver;
mod ffmpeg;
mod fidelity;
mod formats;
mod frames;
mod heif;
mod hints;
mod inputs;
mod keeping;
mod kills;
mod labels;
mod library;
#[cfg(target_os = "linux")]
mod locking;
#[cfg(target_os = "linux")]
mod memory;
mod network;
#[cfg(target_os = "linux")]
mod opencl;
mod options;
mod passed_over;
mod pictures;
mod resume;
mod run;
mod samples;
mod scratch;
#[cfg(unix)]
mod signals;
mod stale_records;
#[cfg(target_os = "linux")]
mod system;
mod tiff;
mod video;
