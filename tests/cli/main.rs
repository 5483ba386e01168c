//! These tests run the real binary in a scratch directory.

mod blur;
mod blur_video;
mod boxes;
mod commands;
mod crop;
mod damage;
mod decoding;
#[cfg(target_os = "linux")]
mod driver;
mod ffmpeg;
mod fidelity;
mod frames;
mod heif;
mod hints;
mod in_the_way;
mod inputs;
mod kills;
mod labels;
mod library;
#[cfg(target_os = "linux")]
mod locking;
#[cfg(target_os = "linux")]
mod memory;
mod metadata;
mod network;
#[cfg(target_os = "linux")]
mod opencl;
mod options;
mod passed_over;
mod pictures;
mod piped;
mod publishing;
mod result_formats;
mod resume;
mod review;
mod run;
mod samples;
mod scratch;
mod shards;
#[cfg(unix)]
mod signals;
#[cfg(target_os = "linux")]
mod smb_shares;
#[cfg(unix)]
mod special_files;
mod stale_records;
#[cfg(target_os = "linux")]
mod system;
mod tiff;
mod tracks;
mod train;
mod video_copies;
mod video_pictures;
mod video_sound;
mod video_tools;
mod y4m;
