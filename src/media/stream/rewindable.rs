//! A stream that remembers what it has read, so that it can seek like a file.

use std::io::{self, BufRead, ErrorKind, Read, Seek, SeekFrom};
use std::mem::{replace, take};

const BYTES_PER_READ: usize = 64 << 10;

pub struct Rewindable<R> {
    reader: R,
    bytes: Vec<u8>,
    /// The number of `bytes` at the front that have been taken. Moving the rest each time would
    /// take quadratic time.
    start: usize,
    /// The read position, counted from `start`.
    position: usize,
    limit: usize,
    has_ended: bool,
    /// The error that stopped the reading, if any.
    pub failure: Option<io::Error>,
}

impl<R: Read> Rewindable<R> {
    /// Wraps `reader`. The stream seems to end where it would have to remember more than `limit`
    /// bytes.
    pub fn new(reader: R, limit: u64) -> Self {
        let limit = limit.try_into().unwrap_or(usize::MAX);
        Self {
            reader,
            bytes: Vec::new(),
            start: 0,
            position: 0,
            limit,
            has_ended: false,
            failure: None,
        }
    }

    /// The next `length` bytes, or as many as there are.
    pub fn peek(&mut self, length: usize) -> &[u8] {
        let end = self.position.saturating_add(length);
        while self.remembered().len() < end && !self.has_ended {
            self.failure = self.read_more().err();
            self.has_ended |= self.failure.is_some();
        }
        let bytes = self.remembered();
        &bytes[self.position.min(bytes.len())..end.min(bytes.len())]
    }

    /// Removes and returns the first `length` bytes, or as many as there are. Positions then count
    /// from just after them.
    pub fn take_front(&mut self, length: u64) -> Vec<u8> {
        self.position = 0;
        let length = self.peek(length.try_into().unwrap_or(usize::MAX)).len();
        let part = self.start..self.start + length;
        // Whichever is shorter is copied: the part that is taken, or the rest.
        if length < self.bytes.len() - part.end {
            self.start = part.end;
            return self.bytes[part].to_vec();
        }
        let rest = self.bytes.split_off(part.end);
        self.bytes.drain(..take(&mut self.start));
        replace(&mut self.bytes, rest)
    }

    /// A reader of all the bytes that have not been taken.
    pub fn into_reader(mut self) -> impl Read {
        self.bytes.drain(..self.start);
        io::Cursor::new(self.bytes).chain(self.reader)
    }

    fn remembered(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    fn read_more(&mut self) -> io::Result<()> {
        self.bytes.drain(..take(&mut self.start));
        let start = self.bytes.len();
        if start >= self.limit {
            return Err(ErrorKind::FileTooLarge.into());
        }
        self.bytes.try_reserve(BYTES_PER_READ)?;
        self.bytes.resize(start + BYTES_PER_READ, 0);
        let read = self.reader.read(&mut self.bytes[start..]);
        self.bytes.truncate(start + read.as_ref().map_or(0, |&count| count));
        match read {
            Err(error) if error.kind() == ErrorKind::Interrupted => Ok(()),
            read => read.map(|count| self.has_ended = count == 0),
        }
    }
}

impl<R: Read> BufRead for Rewindable<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1);
        Ok(self.remembered().get(self.position..).unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.position = self.position.saturating_add(count);
    }
}

impl<R: Read> Read for Rewindable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl<R> Seek for Rewindable<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => position.try_into().ok(),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset as isize),
            SeekFrom::End(_) => None,
        };
        self.position = position.ok_or(ErrorKind::Unsupported)?;
        Ok(self.position as u64)
    }
}
