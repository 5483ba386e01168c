//! What a walk takes, and what it leaves out on request.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::image_files::{looks_like_image, looks_like_video};
use crate::files::Identity;

#[derive(Clone, Default)]
pub struct Filter {
    pub takes_videos: bool,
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

    pub fn excludes(&self, below_root: &Path, is_directory: bool) -> bool {
        self.excluded.as_ref().is_some_and(|it| it.matched(below_root, is_directory).is_ignore())
    }
}
