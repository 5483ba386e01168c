//! From a file's bytes to the model that they hold, of whichever family.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use crate::models::{Document, FAMILIES, FileContent, MaybeModel, Model};
use crate::types::{Error, Result};

/// Of a file, and again of what gzip makes of it. OpenCV's largest cascade has 3.6 MB.
const MAX_BYTES: usize = 64 << 20;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
/// What a plain clone of OpenCV's model zoo has in place of each model.
const GIT_LFS_POINTER: &str = "version https://git-lfs";

pub fn load(path: &Path) -> Result<Arc<dyn Model>> {
    read(&read_past_limit(File::open(path)?)?)
}

pub fn read(bytes: &[u8]) -> Result<Arc<dyn Model>> {
    if !within_limit(bytes)?.starts_with(&GZIP_SIGNATURE) {
        return parse(bytes);
    }
    let plain = read_past_limit(MultiGzDecoder::new(bytes))
        .map_err(|fault| Error::Cascade(format!("broken gzip: {fault}")))?;
    parse(within_limit(&plain)?)
}

fn parse(bytes: &[u8]) -> Result<Arc<dyn Model>> {
    if let Some(model) = offer(FileContent::Bytes(bytes)) {
        return model;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let fault = match Document::parse(&text) {
        Some(document) => match offer(FileContent::Storage(document?.content()?)) {
            Some(model) => return model,
            None => "not a cascade: the file holds something else",
        },
        None if text.starts_with(GIT_LFS_POINTER) => {
            "this is a Git LFS pointer, not the model; `git lfs pull` fetches that"
        }
        None if text.trim_start().is_empty() => "the file is empty",
        None => "not a model: neither XML nor NVBIN nor ONNX, nor OpenCV's YAML or JSON",
    };
    Err(Error::Cascade(fault.to_owned()))
}

/// What the first family to recognise `content` makes of it.
fn offer(content: FileContent) -> MaybeModel {
    FAMILIES.iter().find_map(|family| (family.read)(content))
}

/// Stops a byte past the limit, which is enough for [`within_limit`] to refuse.
fn read_past_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn within_limit(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.len() > MAX_BYTES {
        let mebibytes = MAX_BYTES >> 20;
        return Err(Error::Cascade(format!("the cascade is over {mebibytes} MiB, the limit")));
    }
    Ok(bytes)
}
