//! Records in their formats, pictures and labels, and the files that hold them.

mod atomic;
mod claims;
mod coco;
mod csv;
mod draw;
mod encode;
mod exports;
mod json;
mod names;
mod plain;
mod printer;
mod record;
pub mod resume;
mod resume_reader;

pub use atomic::AtomicFile;
pub use claims::Claims;
pub use exports::Exports;
pub use names::{Names, Product};
pub use plain::printable;
pub use printer::{Format, Printer, Style};
pub use record::{Classes, Findings, Record};
