//! `FILE.resume`: the settings that the records in FILE were made with.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::output::{AtomicFile, Keeper};

const VERSION: u32 = 1;

/// Everything that decides a run's results, by the name of its option.
pub type StoredSettings = Map<String, Value>;
/// The settings of the current run, and the defaults.
pub type Compared = [StoredSettings; 2];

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

/// Fails unless the stored settings are the `current` ones. A key that either lacks is taken to
/// have its value in `defaults`.
pub fn check(results: &Path, [current, defaults]: &Compared) -> Result<Option<ResumeFile>> {
    let name = path(results).display().to_string();
    let mut file = match read(results) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            log::warn!("{name} is missing, so the earlier settings cannot be checked");
            return Ok(None);
        }
        read => read.map_err(|error| anyhow!("{name}: {error}"))?,
    };
    ensure!(file.version == VERSION, "{name} is of version {}, not {VERSION}", file.version);
    // Up to release 1.1, `detect` stored two options that made no difference to its records. Only
    // `blur` stores a style.
    if !file.settings.contains_key("style") {
        file.settings.retain(|option, _| option != "blur" && option != "blur-margin");
    }
    for option in current.keys().chain(file.settings.keys()) {
        let [then, now] = [&file.settings, current]
            .map(|all| all.get(option).or(defaults.get(option)).unwrap_or_default());
        ensure!(
            then == now,
            "it was made with other settings: --{option} was {then} and is now {now}; give the \
             same, or leave out --resume to start afresh"
        );
    }
    Ok(Some(file))
}

pub fn path(results: &Path) -> PathBuf {
    results.with_added_extension("resume")
}

fn read(results: &Path) -> io::Result<ResumeFile> {
    Ok(serde_json::from_slice(&fs::read(path(results))?)?)
}
