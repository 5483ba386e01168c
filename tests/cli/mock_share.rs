//! A library to preload, which makes `flock` mandatory as it is on a CIFS mount: only the holder of
//! a file's lock may read or write it.

use std::ffi::{c_char, c_int, c_void};
use std::fs::{self, File, TryLockError};
use std::mem::transmute;

const EACCES: c_int = 13;
const RTLD_NEXT: *mut c_void = -1_isize as *mut c_void;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn __errno_location() -> *mut c_int;
}

type Transfer = unsafe extern "C" fn(c_int, *mut c_void, usize) -> isize;

fn is_locked_by_another(descriptor: c_int) -> bool {
    let path = format!("/proc/self/fd/{descriptor}");
    let is_shared =
        fs::read_link(&path).is_ok_and(|file| file.to_string_lossy().contains("/share/"));
    let is_holder = || {
        fs::read_to_string(format!("/proc/self/fdinfo/{descriptor}"))
            .is_ok_and(|facts| facts.contains("lock:"))
    };
    let is_locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    is_shared && !is_holder() && File::open(&path).is_ok_and(is_locked)
}

macro_rules! guard {
    ($name:ident, $symbol:literal) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(descriptor: c_int, bytes: *mut c_void, length: usize) -> isize {
            // SAFETY: the next library's function has this type, and gets the caller's arguments.
            unsafe {
                if is_locked_by_another(descriptor) {
                    *__errno_location() = EACCES;
                    return -1;
                }
                transmute::<*mut c_void, Transfer>(dlsym(RTLD_NEXT, $symbol.as_ptr()))(
                    descriptor, bytes, length,
                )
            }
        }
    };
}

guard!(read, c"read");
guard!(write, c"write");
