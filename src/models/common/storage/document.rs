//! The tree of elements, and the numbers in their text, spelt in any way that OpenCV reads.

use std::borrow::Cow;
use std::fmt::Display;
use std::iter::{self, Peekable};
use std::str::SplitAsciiWhitespace;

use crate::types::{Error, Result};

/// The most verbose cascades take ten elements for each node, and may have 100,000 nodes.
const MAX_ELEMENTS: usize = 2_000_000;
/// Cascades nest at most ten deep.
const MAX_NESTING: usize = 64;
pub(super) const ROOT: &str = "opencv_storage";
pub(super) const ITEM: &str = "_";
/// Messages about ordinary files are shorter than this, but a hostile file may have huge names.
const MAX_MESSAGE_CHARS: usize = 200;

/// A parsed file.
pub struct Document<'a> {
    pub(super) source: &'a str,
    /// The elements in the order of their start tags, so that an element's descendants follow it.
    pub(super) entries: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    name: Cow<'a, str>,
    text: Cow<'a, str>,
    /// The offset of the element's start tag in the source.
    offset: usize,
    /// The index of the first entry after the element's descendants.
    end: usize,
}

impl<'a> Document<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, entries: Vec::new() }
    }

    /// The first child of `<opencv_storage>`, whatever its name.
    pub fn content(&self) -> Result<Element<'_>> {
        let root = Element { document: self, index: 0 };
        root.children().next().ok_or_else(|| root.error("is empty"))
    }

    /// Adds an element inside `depth` others, and gives its index.
    pub(super) fn start(
        &mut self,
        name: Cow<'a, str>,
        offset: usize,
        depth: usize,
    ) -> Result<usize> {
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

    /// Records that all descendants of the element at `index` have been added.
    pub(super) fn end(&mut self, index: usize) {
        self.entries[index].end = self.entries.len();
    }

    /// Makes an error that names the line of `offset`. `fault` may quote the file, so it is cut to
    /// one short line.
    pub(super) fn error(&self, offset: usize, fault: impl Display) -> Error {
        let line = 1 + self.source.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let fault: String = fault.to_string().chars().take(MAX_MESSAGE_CHARS).collect();
        Error::Cascade(format!("line {line}: {}", fault.replace(char::is_control, " ")))
    }
}

impl<'a> Entry<'a> {
    /// Adds a piece of the element's text. Comments split text into pieces, and count as white
    /// space.
    pub(super) fn append(&mut self, piece: Cow<'a, str>) {
        if self.text.is_empty() {
            self.text = piece;
        } else {
            self.text.to_mut().extend([" ", &piece]);
        }
    }
}

/// One element of a [`Document`].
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

    /// The text, without the white space and the quotes around it.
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

/// A row of numbers, read from left to right.
pub struct Numbers<'a> {
    element: Element<'a>,
    words: Peekable<SplitAsciiWhitespace<'a>>,
}

impl<'a> Numbers<'a> {
    fn new(element: Element<'a>, text: &'a str) -> Self {
        Self { element, words: text.split_ascii_whitespace().peekable() }
    }

    /// The next number, which must be whole and fit `T`.
    pub fn integer<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let (word, value) = self.take()?;
        let whole = value as i64;
        if whole as f64 != value {
            return Err(self.element.error(format!("has {word} in place of a whole number")));
        }
        T::try_from(whole)
            .map_err(|_| self.element.error(format!("has {word}, which is out of range")))
    }

    /// The next number, which must be finite. As in OpenCV, it is rounded to f64 before f32.
    pub fn real(&mut self) -> Result<f32> {
        let (word, value) = self.take()?;
        Some(value as f32)
            .filter(|real| real.is_finite())
            .ok_or_else(|| self.element.error(format!("has {word}, which is not a finite number")))
    }

    /// Calls `read`, and fails if any number is left afterwards.
    pub fn exactly<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        match self.words.next() {
            Some(_) => Err(self.element.error("has too many numbers")),
            None => Ok(value),
        }
    }

    /// Calls `read` until no number is left, and fails if that takes more than `limit` calls.
    pub fn repeated<T>(
        mut self,
        limit: usize,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        while self.words.peek().is_some() {
            if values.len() == limit {
                return Err(self.element.error(format!("has over {limit} entries, the limit")));
            }
            values.push(read(&mut self)?);
        }
        Ok(values)
    }

    fn take(&mut self) -> Result<(&'a str, f64)> {
        let word = self.words.next().ok_or_else(|| self.element.error("has too few numbers"))?;
        let value = parse(word)
            .ok_or_else(|| self.element.error(format!("has {word}, which is not a number")))?;
        Ok((word, value))
    }
}

/// Parses a number. Whole numbers follow C's rules, so `0x18` and `030` are both 24.
fn parse(word: &str) -> Option<f64> {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let magnitude = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => u32::from_str_radix(&unsigned[2..], 16),
        [b'0', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => {
            u32::from_str_radix(unsigned, 8)
        }
        _ => return word.parse().ok(),
    };
    let magnitude = f64::from(magnitude.ok()?);
    Some(if word.starts_with('-') { -magnitude } else { magnitude })
}
