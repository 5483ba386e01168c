//! OpenCV's storage, in XML, YAML or JSON, as one tree of elements.
//!
//! An element holds named children, a list of `<_>` items, or words split by white space.

mod document;
mod xml;
mod yaml;

use crate::types::Result;
pub use document::{Document, Element, Numbers};

/// Parses `source`, or gives `None` if it does not start like XML, YAML or JSON.
pub fn parse(source: &str) -> Option<Result<Document<'_>>> {
    let mut document = Document::new(source);
    let read = match source.trim_start() {
        start if start.starts_with('<') => xml::read(&mut document),
        start if yaml::is_recognised(start) => yaml::read(&mut document),
        _ => return None,
    };
    Some(read.map(|()| document))
}
