//! Carrying on where an earlier run stopped.
//!
//! A record that is no longer valid stays in the file until its image has been searched again, so a
//! run with other inputs loses no records. The new record is appended, and is later moved to the
//! old one's place. A line that a person wrote always stays.

mod done;
mod journal;
mod records;
mod settings;

pub use done::Done;
pub use journal::Journal;
pub use records::{replace_old_records, resume_from, start_afresh};
pub use settings::{RunSettings, StoredSettings, settings_digest};
