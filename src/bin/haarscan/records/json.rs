//! JSON that is safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

/// Writes `value` on one line.
pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, EscapingControls))?)
}

/// Like [`write()`], but returns the bytes. They have no end of line.
pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::new();
    write(&mut line, value).expect("records and text can always be written to memory");
    line
}

/// A formatter that also escapes the control characters that JSON allows, and the characters that
/// YAML refuses or takes for the end of a line.
struct EscapingControls;

impl Formatter for EscapingControls {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        let is_unsafe = |letter: char| {
            letter.is_control()
                || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
        };
        for (at, control) in text.char_indices().filter(|&(_, letter)| is_unsafe(letter)) {
            write!(out, "{}\\u{:04x}", &text[written..at], u32::from(control))?;
            written = at + control.len_utf8();
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

/// The text that goes before an element of an array, given the number of `earlier` elements. It
/// puts each on a line of its own.
pub fn separator(earlier: u64) -> &'static str {
    if earlier == 0 { "\n" } else { ",\n" }
}
