//! Cascades: the validated models, and the files they come from.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;

use crate::models::common::storage::Document;
use crate::models::soft;
use crate::models::staged::cascade::Staged;
use crate::models::staged::files::{builtin, nvbin, xml};
use crate::types::{Error, Kind, Result, Summary};

/// Of a file, and again of what gzip makes of it. OpenCV's largest cascade has 3.6 MB.
const MAX_BYTES: usize = 64 << 20;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];

/// A trained Haar, LBP or soft cascade. Clones share their data.
#[derive(Clone, Debug)]
pub struct Cascade {
    pub(crate) model: Model,
}

#[derive(Clone, Debug)]
pub(crate) enum Model {
    Staged(Arc<Staged>),
    Soft(Arc<soft::Soft>),
}

impl Cascade {
    /// One of OpenCV's cascades, such as `frontalface_alt2`, `eye` or `lbp_frontalface`.
    pub fn builtin(name: &str) -> Result<Self> {
        Self::from_bytes(builtin::file(name)?)
    }

    /// The names that [`Cascade::builtin`] takes.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        builtin::names()
    }

    /// Reads a file of OpenCV XML or NVBIN, plain or gzipped. The content tells which.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read_past_limit(File::open(path)?)?)
    }

    /// Reads the content of a file that [`Cascade::load`] takes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model = if bytes.starts_with(&GZIP_SIGNATURE) {
            let plain = read_past_limit(MultiGzDecoder::new(within_limit(bytes)?))
                .map_err(|fault| Error::Cascade(format!("broken gzip: {fault}")))?;
            Model::parse(&plain)
        } else {
            Model::parse(bytes)
        }?;
        Ok(Self { model })
    }

    /// What it is made of.
    pub fn summary(&self) -> Summary {
        match &self.model {
            Model::Staged(staged) => summarize(staged),
            Model::Soft(soft) => soft.summary(),
        }
    }

    /// The cascade as XML in the layout that OpenCV 4 writes. Fails for a soft cascade.
    pub fn to_xml(&self) -> Result<String> {
        self.convertible().map(xml::write)
    }

    /// The cascade as NVBIN. Fails if that format cannot hold all of it.
    pub fn to_nvbin(&self) -> Result<Vec<u8>> {
        nvbin::write(self.convertible()?)
    }

    fn convertible(&self) -> Result<&Staged> {
        match &self.model {
            Model::Staged(staged) => Ok(staged),
            Model::Soft(_) => Err(Error::Cascade("a soft cascade cannot be converted".to_owned())),
        }
    }
}

impl Model {
    fn parse(bytes: &[u8]) -> Result<Self> {
        if nvbin::is_nvbin(within_limit(bytes)?) {
            return Ok(Self::Staged(nvbin::read(bytes)?.into()));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let fault = match text.trim_start().chars().next() {
            Some('<') => return Self::parse_xml(&text),
            Some('%' | '{') => "not a cascade in XML or NVBIN; YAML and JSON are not supported",
            Some(_) => "not a cascade: neither XML nor NVBIN",
            None => "the file is empty",
        };
        Err(Error::Cascade(fault.to_owned()))
    }

    fn parse_xml(text: &str) -> Result<Self> {
        let document = Document::parse(text)?;
        let cascade = document.content()?;
        if soft::Soft::is_in(cascade) {
            return Ok(Self::Soft(soft::Soft::read(cascade)?.into()));
        }
        Ok(Self::Staged(xml::read(cascade)?.into()))
    }
}

/// Stops a byte past the limit, which is enough for [`within_limit`] to refuse.
fn read_past_limit(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn within_limit(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::Cascade(format!(
            "the cascade is over {} MiB, the limit",
            MAX_BYTES >> 20
        )));
    }
    Ok(bytes)
}

fn summarize(staged: &Staged) -> Summary {
    Summary {
        kind: if staged.is_lbp() { Kind::Lbp } else { Kind::Haar },
        window: staged.window(),
        stages: staged.stages().len(),
        trees: staged.trees().count(),
        features: staged.nodes().count(),
        tilted_features: staged.nodes().filter(|node| node.test.is_tilted()).count(),
    }
}
