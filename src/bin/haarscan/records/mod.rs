//! The record of each image, and the formats that records are printed in.

mod boxes;
mod coco;
mod csv;
mod json;
mod plain;
mod printer;
mod record;

pub use boxes::Boxes;
pub use printer::{Format, Printer, Style};
pub use record::{Classes, Record};
