//! Opening the file of results, afresh or where an earlier run stopped.

mod reader;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::atomic_file::AtomicFile;
pub use reader::Done;
use reader::keep_good;

const VERSION: u32 = 1;

/// Everything that decides a run's results, by the name of its option.
pub type StoredSettings = Map<String, Value>;

/// The content of `FILE.resume`.
#[derive(Serialize, Deserialize)]
struct ResumeFile {
    version: u32,
    #[serde(default)]
    settings: StoredSettings,
}

/// Replaces the file at `path`.
pub fn start_afresh(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    // An earlier run's `FILE.resume` would vouch for records that it did not make.
    if read_resume_file(path).is_ok() {
        fs::remove_file(resume_path(path))?;
    }
    Ok(file)
}

/// Opens `path` to append to its good records. `InvalidData` means that they are not this run's.
pub fn carry_on(path: &Path, current: StoredSettings) -> io::Result<(File, Done)> {
    let mut done = Done::new();
    if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        let earlier = locked(File::open(path)?)?;
        check_resume_file(path, &current)?;
        // Renaming onto a link would leave the file behind it stale.
        let mut kept = AtomicFile::create(&path.canonicalize()?)?;
        done = keep_good(BufReader::new(earlier), &mut kept)?;
        kept.sync()?;
        kept.commit()?;
    }
    let file = locked(File::options().create(true).append(true).open(path)?)?;
    let content =
        serde_json::to_string(&ResumeFile { version: VERSION, settings: current })? + "\n";
    AtomicFile::write(&resume_path(path), content.as_bytes())?;
    Ok((file, done))
}

/// Two runs would each append every record. Some file systems cannot lock, and on Windows a lock
/// would keep readers out too.
fn locked(file: File) -> io::Result<File> {
    if cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Err(io::Error::new(ErrorKind::InvalidData, "another run is writing it"));
    }
    Ok(file)
}

fn resume_path(path: &Path) -> PathBuf {
    path.with_added_extension("resume")
}

fn read_resume_file(path: &Path) -> io::Result<ResumeFile> {
    Ok(serde_json::from_slice(&fs::read(resume_path(path))?)?)
}

fn check_resume_file(path: &Path, current: &StoredSettings) -> io::Result<()> {
    let name = resume_path(path).display().to_string();
    let fault = match read_resume_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            log::warn!("{name} is missing, so the earlier settings cannot be checked");
            return Ok(());
        }
        Err(error) => format!("{name}: {error}"),
        Ok(ResumeFile { version: VERSION, settings }) => {
            let mut options = current.keys().chain(settings.keys());
            let Some(option) = options.find(|&it| current.get(it) != settings.get(it)) else {
                return Ok(());
            };
            let [then, now] = [&settings, current].map(|it| it.get(option).unwrap_or(&Value::Null));
            format!("it was made with other settings: --{option} was {then} and is now {now}")
        }
        Ok(ResumeFile { version, .. }) => format!("{name} is of version {version}, not {VERSION}"),
    };
    Err(io::Error::new(ErrorKind::InvalidData, fault))
}
