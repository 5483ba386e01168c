//! Warning of pictures in a directory of blurred copies that should not be published with the
//! copies.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::claims::Claims;
use super::mark::{Kind, Mark};
use crate::console::describe_files;
use crate::exit::is_interrupted;
use crate::input::{files_below, is_picture_or_video};

/// Counting stops at this number, since the directory may be a whole home directory, which would
/// take long to read.
const MAX_COUNTED: usize = 10_000;

/// Warns of the pictures in `directory` that are not blurred copies. After a correction, it also
/// warns of uncorrected copies of the same inputs. Those remain under other names if an earlier run
/// was given the inputs in another way.
pub fn warn(directory: &Path, claims: &mut Claims, is_correction: bool) {
    let corrected = if is_correction { claims.path_digests() } else { HashSet::new() };
    let (mut unblurred, mut uncorrected) = (Vec::new(), Vec::new());
    // The run has already reported any trouble with its own outputs.
    for path in files_below(directory).filter(|path| claims.owner(path).is_none()) {
        let length = path.metadata().map_or(0, |file| file.len());
        let blurred = Mark::of(&path).filter(|mark| mark.suggests_blurred(&path, length));
        match blurred.map(|mark| mark.provenance) {
            _ if unblurred.len() == MAX_COUNTED || is_interrupted() => break,
            None if is_picture_or_video(&path) => unblurred.push(path),
            Some(Some(old)) if old.kind == Kind::Blurred && corrected.contains(&old.path) => {
                uncorrected.push(path);
            }
            _ => {}
        }
    }
    report(
        directory,
        &unblurred,
        "picture or video that is not a blurred copy",
        "pictures or videos that are not blurred copies",
    );
    report(
        directory,
        &uncorrected,
        "uncorrected copy of an input",
        "uncorrected copies of the inputs",
    );
}

/// Logs one warning for all the `files`. `one` and `several` describe them in the singular and the
/// plural.
fn report(directory: &Path, files: &[PathBuf], one: &str, several: &str) {
    files.iter().for_each(|path| log::info!("{one}: {}", path.display()));
    let Some(first) = files.first() else { return };
    let more = if files.len() == MAX_COUNTED { "or more " } else { "" };
    let what = describe_files(files.len(), [one, &format!("{more}{several}")], first);
    log::warn!("{} also holds {what}", directory.display());
}
