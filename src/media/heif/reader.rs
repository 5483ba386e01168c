//! The callbacks through which libheif reads a file.

use std::ffi::c_int;
use std::io::SeekFrom;
use std::slice;

use super::library::{Object, Reader};
use crate::media::Input;

/// The file behind the callbacks. libheif reads only what it needs, so a motion photo's video stays
/// on the disk.
pub struct Source<'a> {
    pub input: &'a mut dyn Input,
    pub length: u64,
}

pub static READER: Reader = Reader { version: 1, position, read, seek, wait_for_length };

unsafe extern "C" fn position(source: Object) -> i64 {
    // SAFETY: libheif passes back the file's source, and holds a lock while it uses it.
    let source = unsafe { &mut *source.cast::<Source>() };
    source.input.stream_position().map_or(-1, |position| position as i64)
}

unsafe extern "C" fn read(buffer: *mut u8, length: usize, source: Object) -> c_int {
    if length == 0 {
        return 0;
    }
    // SAFETY: the source is valid as in `position`. The buffer has room for `length` bytes, which
    // are initialised before the slice is made.
    let (source, buffer) = unsafe {
        buffer.write_bytes(0, length);
        (&mut *source.cast::<Source>(), slice::from_raw_parts_mut(buffer, length))
    };
    source.input.read_exact(buffer).is_err().into()
}

unsafe extern "C" fn seek(position: i64, source: Object) -> c_int {
    // SAFETY: the source is valid as in `position`.
    let source = unsafe { &mut *source.cast::<Source>() };
    source.input.seek(SeekFrom::Start(position as u64)).is_err().into()
}

unsafe extern "C" fn wait_for_length(length: i64, source: Object) -> c_int {
    const REACHED: c_int = 0;
    const BEYOND_THE_END: c_int = 2;
    // SAFETY: the source is valid as in `position`.
    if length as u64 <= unsafe { (*source.cast::<Source>()).length } {
        REACHED
    } else {
        BEYOND_THE_END
    }
}
