//! The file `FILE.resume`, which holds the settings that the records in FILE were made with.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::digest::digest;
use crate::output::{AtomicFile, Obstacle, ResultsFile};
use crate::records::json;

const VERSION: u32 = 1;

/// Everything that decides a run's results, keyed by the name of its option.
pub type StoredSettings = Map<String, Value>;

/// The settings of the current run, and the default value of each.
pub struct RunSettings {
    pub current: StoredSettings,
    pub defaults: StoredSettings,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct ResumeFile {
    version: u32,
    #[serde(default)]
    settings: StoredSettings,
    /// Release 1.0 kept no journal.
    #[serde(default)]
    pub has_journal: bool,
}

/// The digest of the settings, which the mark of the results holds. Settings at their defaults are
/// left out, so that adding an option to haarscan does not change the digest.
pub fn settings_digest(RunSettings { current, defaults }: &RunSettings) -> [u8; 16] {
    let given =
        current.iter().filter(|&(option, value)| value != defaults.get(option).unwrap_or_default());
    digest([&*json::line(&Vec::from_iter(given))])
}

/// Stores the `settings` that the records in `results` are made with.
pub fn store(results: &Path, settings: StoredSettings, overwrite: bool) -> Result<()> {
    let (path, new) = (path(results), ResumeFile { version: VERSION, settings, has_journal: true });
    let name = path.display();
    match read(results) {
        Ok(old) if old == new => return Ok(()),
        Err(_) if !overwrite && path.metadata().is_ok_and(|file| file.len() > 0) => {
            bail!("{name}: {}", Obstacle::Foreign.message())
        }
        _ => {}
    }
    let written = AtomicFile::write(&path, (serde_json::to_string(&new)? + "\n").as_bytes());
    Ok(written.map_err(|error| io::Error::other(format!("{name}: {error}")))?)
}

/// Removes the stored settings of `results`. Any other file of that name is left alone.
pub fn remove(results: &Path) -> io::Result<()> {
    if read(results).is_ok() { fs::remove_file(path(results)) } else { Ok(()) }
}

/// Fails unless the stored settings equal the `current` ones, and returns them if there are any. A
/// key that either side lacks has its value from `defaults`. A review makes all its copies anew, so
/// it may change the settings for how they look.
pub fn check(
    named: &Path,
    results: &ResultsFile,
    RunSettings { current, defaults }: &RunSettings,
    is_review: bool,
) -> Result<Option<ResumeFile>> {
    const CHANGEABLE_IN_REVIEW: [&str; 8] =
        ["blur", "blur-margin", "style", "shape", "quality", "encoder", "metadata", "review"];
    let advice = match is_review {
        true => {
            "give the same; or keep these boxes with --boxes, or search afresh into another file with --records"
        }
        false => "give the same, or leave out --resume to start afresh",
    };
    let name = path(named).display().to_string();
    let mut file = match read(named) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(!results.has_other_settings(), "it was made with other settings; {advice}");
            log::warn!("{name} is missing, so the records are taken as they are");
            return Ok(None);
        }
        read => read.map_err(|error| anyhow!("{name}: {error}"))?,
    };
    ensure!(file.version == VERSION, "{name} is of version {}, not {VERSION}", file.version);
    migrate(&mut file.settings, current);
    for option in current.keys().chain(file.settings.keys()) {
        let [then, now] = [&file.settings, current]
            .map(|all| all.get(option).or(defaults.get(option)).unwrap_or_default());
        ensure!(
            then == now || (is_review && CHANGEABLE_IN_REVIEW.contains(&&**option)),
            "it was made with other settings: --{option} was {then} and is now {now}; {advice}"
        );
    }
    Ok(Some(file))
}

/// Converts settings that release 1.0 or 1.1 stored into what this release would store for the same
/// command line.
fn migrate(stored: &mut StoredSettings, current: &StoredSettings) {
    // Only `blur` stores a style. `detect` stored two options that made no difference to its
    // records.
    if !stored.contains_key("style") {
        stored.retain(|option, _| option != "blur" && option != "blur-margin");
    }
    // `blur` stored the `[min-score, mirror, double]` for video separately, as the user had given
    // them. Without `--quick` it mirrored and doubled photos, where it now takes a second look.
    let Some(video) = stored.remove("thorough").filter(Value::is_array) else { return };
    let was_thorough =
        ["mirror", "double"].iter().all(|&key| stored.get(key) == Some(&json!(true)));
    if was_thorough {
        log::warn!(
            "release 1.1 began this run, and missed many sideways and dark faces; to make its \
             copies again, leave out --resume"
        );
    }
    stored.insert("second-look".into(), json!(was_thorough));
    stored.extend([("mirror".into(), video[1].clone()), ("double".into(), video[2].clone())]);
    let defaults = [
        ("min-score", json!(0.46), Value::Null),
        ("min-score", json!(0.46), json!(0.5)),
        ("shape", json!("ellipse"), json!("auto")),
    ];
    for (option, then, now) in defaults {
        if stored.get(option) == Some(&then) && current.get(option) == Some(&now) {
            stored.insert(option.into(), now);
        }
    }
}

fn path(results: &Path) -> PathBuf {
    results.with_added_extension("resume")
}

fn read(results: &Path) -> io::Result<ResumeFile> {
    Ok(serde_json::from_slice(&fs::read(path(results))?)?)
}
