//! Reading storage in YAML, or in JSON, which is a subset of YAML.
//!
//! A key names an element. The collections in a sequence become that element's items, and the
//! scalars become its words.

use std::borrow::Cow;
use std::iter;

use saphyr_parser::{Event, Parser};

use super::document::{Document, ITEM, ROOT};
use crate::types::{Error, Result};

const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// The limit on words and punctuation marks. The parser holds everything between a pair of brackets
/// in memory at once, at about 350 bytes for each.
const MAX_TOKENS: usize = 3_000_000;

/// A mapping or a sequence that has not ended yet.
struct Open {
    index: usize,
    is_mapping: bool,
    /// In a mapping, the key whose value comes next.
    key: Option<String>,
}

/// Whether the first line that is not a comment starts YAML or JSON storage: it is a header, a
/// brace, or a key with a collection below it.
pub fn is_recognised(source: &str) -> bool {
    let mut lines = source.split(LINE_ENDS).map(str::trim);
    lines.find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(|line| {
        let is_key = line.ends_with(':') || line.contains(": !!");
        is_key || ["%YAML", "---", "{"].iter().any(|start| line.starts_with(start))
    })
}

pub fn read(document: &mut Document) -> Result<()> {
    let source = document.source;
    let marks =
        source.bytes().filter(|byte| byte.is_ascii_punctuation() && !b"+-._".contains(byte));
    if source.split_ascii_whitespace().count() + marks.count() > MAX_TOKENS {
        let fault = format!("there are over {MAX_TOKENS} words and punctuation marks, the limit");
        return Err(Error::Cascade(fault));
    }
    let starts: Vec<_> =
        iter::once(0).chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset =
        |line: usize| starts.get(line.saturating_sub(1)).map_or(source.len(), |&start| start);
    // OpenCV writes `%YAML:1.0`, and `//` comments in JSON. Neither is valid YAML.
    let is_foreign =
        |line: &str| ["%YAML", "//"].iter().any(|start| line.trim_start().starts_with(start));
    let lines = source.split_inclusive(LINE_ENDS);
    let lines =
        lines.map(|line| if is_foreign(line) { &line[line.trim_end().len()..] } else { line });
    let text: String = lines.collect();

    let mut open = Vec::<Open>::new();
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|fault| {
            let language = if text.trim_start().starts_with('{') { "JSON" } else { "YAML" };
            document.error(
                offset(fault.marker().line()),
                format!("broken {language}: {}", fault.info()),
            )
        })?;
        let (at, depth) = (offset(span.start.line()), open.len());
        match (event, open.last_mut()) {
            (event @ (Event::MappingStart(..) | Event::SequenceStart(..)), parent) => {
                let name = match parent {
                    None => ROOT.into(),
                    Some(parent) => parent.key.take().map_or(ITEM.into(), Cow::Owned),
                };
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open { index: document.start(name, at, depth)?, is_mapping, key: None });
            }
            (Event::MappingEnd | Event::SequenceEnd, Some(parent)) => {
                document.end(parent.index);
                open.pop();
                if open.is_empty() {
                    return Ok(());
                }
            }
            (Event::Scalar(word, ..), Some(Open { index, is_mapping: false, .. })) => {
                document.entries[*index].append(word.into_owned().into());
            }
            (Event::Scalar(word, ..), Some(Open { key: key @ None, .. })) => {
                *key = Some(word.into_owned())
            }
            (Event::Scalar(word, ..), Some(Open { key, .. })) => {
                let key = key.take().unwrap_or_default();
                // OpenCV writes `{ width:24 }`, which to YAML is a key with no value.
                let (name, word) = key.split_once(':').unwrap_or((&key, &word));
                let index = document.start(name.to_owned().into(), at, depth)?;
                document.entries[index].append(word.to_owned().into());
            }
            (Event::Alias(_), _) => {
                return Err(document.error(at, "OpenCV's storage has no aliases"));
            }
            _ => {}
        }
    }
    Err(document.error(
        source.len(),
        "YAML and JSON are not supported unless they hold a mapping, as OpenCV's do",
    ))
}
