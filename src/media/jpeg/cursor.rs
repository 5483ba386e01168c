//! A cursor for `zune-jpeg` to read from, which notices when it skips coded data.

use zune_jpeg::zune_core::bytestream::{ZByteIoError, ZByteReaderTrait, ZCursor, ZSeekFrom};

type Result<T> = std::result::Result<T, ZByteIoError>;

/// Damage often makes the blocks of a scan or restart interval end before its data does. The
/// decoder then silently skips to the next marker, even in strict mode. Unless there is an error,
/// only that search calls [`is_eof`](ZByteReaderTrait::is_eof), and it does so before each byte,
/// which is how this cursor notices.
///
/// The decoder reads up to 8 bytes ahead, so a smaller excess can pass, as it can in libjpeg.
pub struct WatchedCursor<'a> {
    cursor: ZCursor<&'a [u8]>,
    pub skipped_data: bool,
}

impl<'a> WatchedCursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { cursor: ZCursor::new(bytes), skipped_data: false }
    }
}

impl ZByteReaderTrait for WatchedCursor<'_> {
    fn is_eof(&mut self) -> Result<bool> {
        self.skipped_data |= matches!(self.cursor.split().1, [..=0xFE, ..] | [0xFF, 0, ..]);
        self.cursor.is_eof()
    }

    #[inline(always)]
    fn read_byte_no_error(&mut self) -> u8 {
        self.cursor.read_byte_no_error()
    }

    #[inline(always)]
    fn read_exact_bytes(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.cursor.read_exact_bytes(buffer)
    }

    fn read_bytes(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.cursor.read_bytes(buffer)
    }

    fn peek_bytes(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.cursor.peek_bytes(buffer)
    }

    fn peek_exact_bytes(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.cursor.peek_exact_bytes(buffer)
    }

    #[inline(always)]
    fn z_seek(&mut self, from: ZSeekFrom) -> Result<u64> {
        self.cursor.z_seek(from)
    }

    fn z_position(&mut self) -> Result<u64> {
        self.cursor.z_position()
    }

    fn read_remaining(&mut self, sink: &mut Vec<u8>) -> Result<usize> {
        self.cursor.read_remaining(sink)
    }
}
