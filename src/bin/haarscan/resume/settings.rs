//! `FILE.resume`: the settings that the records in FILE were made with.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::output::files::{AtomicFile, Keeper};

const VERSION: u32 = 1;

/// Everything that decides a run's results, by the name of its option.
pub type StoredSettings = Map<String, Value>;

#[derive(Serialize, Deserialize, PartialEq)]
pub struct ResumeFile {
    version: u32,
    #[serde(default)]
    settings: StoredSettings,
    /// Release 1.0 kept none.
    #[serde(default)]
    pub has_journal: bool,
}

/// Makes it say that the records in `results` are made with `settings`.
pub fn store(results: &Path, settings: StoredSettings, keeper: &Keeper) -> io::Result<()> {
    let (path, new) = (path(results), ResumeFile { version: VERSION, settings, has_journal: true });
    let old = read(results).ok();
    if old.as_ref() == Some(&new) {
        return Ok(());
    }
    keeper.keep_unless(&path, |_| old.is_some())?;
    AtomicFile::write(&path, (serde_json::to_string(&new)? + "\n").as_bytes())
}

/// Anything else of that name is left alone.
pub fn remove(results: &Path) -> io::Result<()> {
    if read(results).is_ok() { fs::remove_file(path(results)) } else { Ok(()) }
}

/// Fails with `InvalidData` unless the stored settings are the `current` ones. An option that is
/// newer than the file has no key in it, and was then at its value in `defaults`.
pub fn check(
    results: &Path,
    current: &StoredSettings,
    defaults: &StoredSettings,
) -> io::Result<Option<ResumeFile>> {
    let name = path(results).display().to_string();
    let fault = match read(results) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            log::warn!("{name} is missing, so the earlier settings cannot be checked");
            return Ok(None);
        }
        Err(error) => format!("{name}: {error}"),
        Ok(file) if file.version != VERSION => {
            format!("{name} is of version {}, not {VERSION}", file.version)
        }
        Ok(file) => {
            let mut options = current.keys().chain(file.settings.keys()).map(|option| {
                let then = file.settings.get(option).or(defaults.get(option));
                (option, then.unwrap_or_default(), current.get(option).unwrap_or_default())
            });
            let Some((option, then, now)) = options.find(|(_, then, now)| then != now) else {
                return Ok(Some(file));
            };
            format!(
                "it was made with other settings: --{option} was {then} and is now {now}; \
                 give the same, or leave out --resume to start afresh"
            )
        }
    };
    Err(io::Error::new(ErrorKind::InvalidData, fault))
}

pub fn path(results: &Path) -> PathBuf {
    results.with_added_extension("resume")
}

fn read(results: &Path) -> io::Result<ResumeFile> {
    Ok(serde_json::from_slice(&fs::read(path(results))?)?)
}
