//! OpenCV's storage, in XML, YAML or JSON, as one tree of elements.
//!
//! An element holds named children, a list of `<_>` items, or words split by white space.

pub mod numbers;
mod xml;
mod yaml;

use std::borrow::Cow;
use std::fmt::Display;
use std::iter;

use crate::types::{Error, Result};
use numbers::Numbers;

/// The wordiest cascades take ten elements a node, and may have 100,000 nodes.
const MAX_ELEMENTS: usize = 2_000_000;
/// Cascades nest at most ten deep.
const MAX_NESTING: usize = 64;
const ROOT: &str = "opencv_storage";
const ITEM: &str = "_";
/// Enough for any message about an ordinary file. A hostile one may have huge names.
const MAX_MESSAGE_CHARS: usize = 200;

/// A parsed file.
pub struct Document<'a> {
    source: &'a str,
    /// In the order of their start tags, so an element's descendants follow it.
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    name: Cow<'a, str>,
    text: Cow<'a, str>,
    /// Where its start tag is in the source.
    offset: usize,
    /// The index of the first entry after its descendants.
    end: usize,
}

impl<'a> Document<'a> {
    /// `None` if `source` starts like none of the three.
    pub fn parse(source: &'a str) -> Option<Result<Self>> {
        let mut document = Self { source, entries: Vec::new() };
        let read = match source.trim_start() {
            start if start.starts_with('<') => xml::read(&mut document),
            start if yaml::is_recognised(start) => yaml::read(&mut document),
            _ => return None,
        };
        Some(read.map(|()| document))
    }

    /// The first child of `<opencv_storage>`, whatever its name.
    pub fn content(&self) -> Result<Element<'_>> {
        let root = Element { document: self, index: 0 };
        root.children().next().ok_or_else(|| root.error("is empty"))
    }

    /// Adds an element inside `depth` others, and gives its index.
    fn start(&mut self, name: Cow<'a, str>, offset: usize, depth: usize) -> Result<usize> {
        let index = self.entries.len();
        let fault = if index == 0 && name != ROOT {
            format!("not a cascade: the document is <{name}>, not <{ROOT}>")
        } else if depth == MAX_NESTING {
            format!("elements nest over {MAX_NESTING} deep, the limit")
        } else if index == MAX_ELEMENTS {
            format!("there are over {MAX_ELEMENTS} elements, the limit")
        } else {
            self.entries.push(Entry { name, text: Cow::Borrowed(""), offset, end: index + 1 });
            return Ok(index);
        };
        Err(self.error(offset, fault))
    }

    /// Says that the element at `index` has all its descendants.
    fn end(&mut self, index: usize) {
        self.entries[index].end = self.entries.len();
    }

    /// `fault` may quote the file, so it is cut to one short line.
    fn error(&self, offset: usize, fault: impl Display) -> Error {
        let line = 1 + self.source.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let fault: String = fault.to_string().chars().take(MAX_MESSAGE_CHARS).collect();
        Error::Cascade(format!("line {line}: {}", fault.replace(char::is_control, " ")))
    }
}

impl<'a> Entry<'a> {
    /// A comment splits text into pieces, and counts as white space.
    fn append(&mut self, piece: Cow<'a, str>) {
        if self.text.is_empty() {
            self.text = piece;
        } else {
            self.text.to_mut().extend([" ", &piece]);
        }
    }
}

/// A place in a [`Document`].
#[derive(Clone, Copy)]
pub struct Element<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Element<'a> {
    /// The first child of this name, if there is one.
    pub fn find(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.entry().name == name)
    }

    /// The first child of this name, which must be there.
    pub fn child(self, name: &str) -> Result<Self> {
        self.find(name).ok_or_else(|| self.error(format!("has no <{name}>")))
    }

    /// The items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.entry().name == ITEM)
    }

    /// The text, less white space and quotes around it.
    pub fn word(self) -> &'a str {
        self.entry().text.trim().trim_matches('"')
    }

    /// The text as a row of numbers.
    pub fn numbers(self) -> Numbers<'a> {
        Numbers::new(self, &self.entry().text)
    }

    /// The text as one whole number.
    pub fn integer<T: TryFrom<i64>>(self) -> Result<T> {
        self.numbers().exactly(Numbers::integer)
    }

    /// The text as one finite number.
    pub fn real(self) -> Result<f32> {
        self.numbers().exactly(Numbers::real)
    }

    /// An error that reads "line 12: `<name>` `fault`".
    pub fn error(self, fault: impl Display) -> Error {
        let Entry { name, offset, .. } = self.entry();
        self.document.error(*offset, format!("<{name}> {fault}"))
    }

    fn entry(self) -> &'a Entry<'a> {
        &self.document.entries[self.index]
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let inside = move |index| (index < self.entry().end).then_some(Self { index, ..self });
        iter::successors(inside(self.index + 1), move |child| inside(child.entry().end))
    }
}
