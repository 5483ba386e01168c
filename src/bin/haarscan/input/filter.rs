//! What a walk takes, and what it leaves out on request.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::image_files::{looks_like_image, looks_like_video};
use crate::output::files::Identity;

/// Where NAS boxes, Windows and macOS's archiver keep thumbnails, snapshots and deleted files.
const SYSTEM_FOLDERS: [&str; 8] = [
    "@eaDir",
    "@__thumb",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "__MACOSX",
];

#[derive(Clone, Default)]
pub struct Filter {
    pub takes_videos: bool,
    pub skips_hidden: bool,
    /// The directories for the run's pictures.
    pub outputs: Vec<Identity>,
    excluded: Option<Gitignore>,
}

impl Filter {
    /// Each pattern is like a line of a `.gitignore` in the directory that is walked.
    pub fn excluding(patterns: &[String]) -> Result<Self, ignore::Error> {
        // With this root, paths are matched as they are given.
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            // An option is no comment, and Synology's bin is called `#recycle`.
            let escape = if pattern.starts_with('#') { "\\" } else { "" };
            // A shell's completion writes `./a` for what gitignore calls `/a`.
            let pattern = if pattern.starts_with("./") { &pattern[1..] } else { pattern };
            builder.add_line(None, &format!("{escape}{pattern}"))?;
        }
        Ok(Self { excluded: Some(builder.build()?), ..Self::default() })
    }

    pub fn takes(&self, path: &Path) -> bool {
        looks_like_image(path) || (self.takes_videos && looks_like_video(path))
    }

    pub fn hides(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_system = || SYSTEM_FOLDERS.iter().any(|it| name.eq_ignore_ascii_case(it));
        self.skips_hidden && (name.as_encoded_bytes().starts_with(b".") || is_system())
    }

    pub fn excludes(&self, below_root: &Path, is_directory: bool) -> bool {
        self.excluded.as_ref().is_some_and(|it| it.matched(below_root, is_directory).is_ignore())
    }
}
