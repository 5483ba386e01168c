//! The files that Haar and LBP cascades come in.

mod builtin;
pub mod nvbin;
pub mod xml;

use super::cascade::Staged;
use crate::models::FileContent;
use crate::types::Result;
pub use builtin::BUILTINS;

pub fn read(content: FileContent) -> Option<Result<Staged>> {
    match content {
        FileContent::Bytes(bytes) => nvbin::is_nvbin(bytes).then(|| nvbin::read(bytes)),
        FileContent::Storage(cascade) => Some(xml::read(cascade)),
    }
}

/// The built-in cascade of this name.
#[cfg(test)]
pub fn builtin(name: &str) -> std::sync::Arc<Staged> {
    let (_, file) = BUILTINS.iter().find(|(known, _)| *known == name).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(*file)).unwrap();
    xml::read(crate::models::Document::parse(&text).unwrap().unwrap().content().unwrap())
        .unwrap()
        .into()
}
