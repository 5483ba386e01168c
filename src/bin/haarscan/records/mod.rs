//! The formats that records are printed in, and records that are read back as boxes.

mod boxes;
mod classes;
mod coco;
mod csv;
pub mod json;
mod printer;

pub use boxes::{Boxes, DoubtfulPath, Suspects};
pub use classes::Classes;
pub use printer::{Format, Printer, image_name};
