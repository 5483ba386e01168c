//! The numbers in an element of storage, spelt in any way that OpenCV reads.

use std::iter::Peekable;
use std::str::SplitAsciiWhitespace;

use super::Element;
use crate::types::Result;

/// A row of numbers, read from left to right.
pub struct Numbers<'a> {
    element: Element<'a>,
    words: Peekable<SplitAsciiWhitespace<'a>>,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(element: Element<'a>, text: &'a str) -> Self {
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

    /// The next number, which must be finite. Like OpenCV, it is rounded to f64 first.
    pub fn real(&mut self) -> Result<f32> {
        let (word, value) = self.take()?;
        Some(value as f32)
            .filter(|real| real.is_finite())
            .ok_or_else(|| self.element.error(format!("has {word}, which is not a finite number")))
    }

    /// Calls `read`, which must leave no number over.
    pub fn exactly<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        match self.words.next() {
            Some(_) => Err(self.element.error("has too many numbers")),
            None => Ok(value),
        }
    }

    /// Calls `read` until no number is left, which must take at most `limit` calls.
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

/// Whole numbers follow C: `0x18` and `030` are both 24.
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
