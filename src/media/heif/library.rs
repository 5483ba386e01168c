//! The system's libheif, which is loaded when the first file needs it. It and its codecs have
//! copyleft licences, so none of them is built in.

#![expect(non_snake_case, reason = "the functions keep libheif's names")]

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::{env, ptr};

use libloading::Library;

/// The environment variable that names another copy of the library, such as a newer one than the
/// system's.
const PATH_VARIABLE: &str = "HAARSCAN_LIBHEIF";
/// The names to try. macOS does not reliably search Homebrew's directories, so both are listed: the
/// one for Apple silicon, and the one for Intel.
const NAMES: &[&str] = cfg_select! {
    windows => &["heif.dll", "libheif.dll"],
    target_os = "macos" => &[
        "libheif.1.dylib",
        "/opt/homebrew/lib/libheif.1.dylib",
        "/usr/local/lib/libheif.1.dylib",
    ],
    _ => &["libheif.so.1"],
};
const ADVICE: &str = cfg_select! {
    windows => "put heif.dll on the PATH",
    target_os = "macos" => "install it with `brew install libheif`",
    _ => "install it: Debian and Ubuntu call it libheif1, and others libheif",
};

/// A `heif_context`, a `heif_image_handle` or a `heif_image`.
pub type Object = *mut c_void;

/// `heif_error`.
#[repr(C)]
#[must_use]
pub struct Status {
    pub code: c_int,
    pub subcode: c_int,
    message: *const c_char,
}

/// Version 1 of `heif_reader`. The last argument of each callback is the pointer that was given
/// with the reader.
#[repr(C)]
pub struct Reader {
    pub version: c_int,
    pub position: unsafe extern "C" fn(Object) -> i64,
    pub read: unsafe extern "C" fn(*mut u8, usize, Object) -> c_int,
    pub seek: unsafe extern "C" fn(i64, Object) -> c_int,
    pub wait_for_length: unsafe extern "C" fn(i64, Object) -> c_int,
}

/// The start of `heif_color_profile_nclx`, in the code points of ITU-T H.273.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Nclx {
    version: u8,
    pub primaries: c_int,
    pub transfer: c_int,
    matrix: c_int,
    pub is_full_range: u8,
}

/// Version 2 of `heif_security_limits`. Version 1 lacks the last field. A value of 0 lifts a limit.
#[repr(C)]
pub struct Limits {
    pub version: u8,
    pub image_pixels: u64,
    pub tiles: u64,
    bayer_pattern_pixels: u32,
    pub items: u32,
    colour_profile_bytes: u32,
    pub block_bytes: u64,
    components: u32,
    extents_per_item: u32,
    entities_per_group: u32,
    pub children_per_box: u32,
    pub total_bytes: u64,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of `heif.h`, without their prefix `heif_`. All but the optional ones are
        /// in version 1.12.
        pub struct Libheif {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// This function was added in version 1.13.
            pub image_get_decoding_warnings: Option<unsafe extern "C" fn(Object, c_int, *mut Status, c_int) -> c_int>,
            /// This function was added in version 1.19.
            pub context_get_security_limits: Option<unsafe extern "C" fn(Object) -> *mut Limits>,
            _library: Library,
        }

        impl Libheif {
            fn of(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of `heif.h`, and the library stays loaded.
                unsafe {
                    $(let $name = *library.get(concat!("heif_", stringify!($name)))?;)*
                    let image_get_decoding_warnings = library.get("heif_image_get_decoding_warnings").ok().map(|symbol| *symbol);
                    let context_get_security_limits = library.get("heif_context_get_security_limits").ok().map(|symbol| *symbol);
                    Ok(Self { $($name,)* image_get_decoding_warnings, context_get_security_limits, _library: library })
                }
            }
        }
    };
}

functions! {
    get_version() -> *const c_char;
    get_version_number_minor() -> c_int;
    context_alloc() -> Object;
    context_free(Object);
    context_read_from_reader(Object, *const Reader, Object, *const c_void) -> Status;
    context_get_primary_image_ID(Object, *mut u32) -> Status;
    context_get_list_of_top_level_image_IDs(Object, *mut u32, c_int) -> c_int;
    context_get_image_handle(Object, u32, *mut Object) -> Status;
    image_handle_release(Object);
    image_handle_get_width(Object) -> c_int;
    image_handle_get_height(Object) -> c_int;
    image_handle_has_alpha_channel(Object) -> c_int;
    image_handle_is_premultiplied_alpha(Object) -> c_int;
    image_handle_get_luma_bits_per_pixel(Object) -> c_int;
    image_handle_get_raw_color_profile_size(Object) -> usize;
    image_handle_get_raw_color_profile(Object, *mut u8) -> Status;
    image_handle_get_nclx_color_profile(Object, *mut *mut Nclx) -> Status;
    image_handle_get_list_of_metadata_block_IDs(Object, *const c_char, *mut u32, c_int) -> c_int;
    image_handle_get_metadata_size(Object, u32) -> usize;
    image_handle_get_metadata(Object, u32, *mut u8) -> Status;
    image_handle_get_list_of_auxiliary_image_IDs(Object, c_int, *mut u32, c_int) -> c_int;
    image_handle_get_auxiliary_image_handle(Object, u32, *mut Object) -> Status;
    nclx_color_profile_free(*mut Nclx);
    decode_image(Object, *mut Object, c_int, c_int, *const c_void) -> Status;
    image_release(Object);
    image_get_chroma_format(Object) -> c_int;
    image_get_nclx_color_profile(Object, *mut *mut Nclx) -> Status;
    image_get_width(Object, c_int) -> c_int;
    image_get_height(Object, c_int) -> c_int;
    image_get_bits_per_pixel_range(Object, c_int) -> c_int;
    image_get_plane_readonly(Object, c_int, *mut c_int) -> *const u8;
}

impl Libheif {
    /// Loads the library on first use. An error says what to install.
    pub fn get() -> Result<&'static Self, &'static str> {
        static LOADED: LazyLock<Result<Libheif, String>> = LazyLock::new(load);
        LOADED.as_ref().map_err(String::as_str)
    }

    pub fn minor_version(&self) -> c_int {
        // SAFETY: the function only returns a constant.
        unsafe { (self.get_version_number_minor)() }
    }

    pub fn version(&self) -> String {
        // SAFETY: the function only returns a static string.
        unsafe { CStr::from_ptr((self.get_version)()) }.to_string_lossy().into_owned()
    }
}

fn load() -> Result<Libheif, String> {
    let named = env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty());
    let names =
        named.clone().map_or_else(|| NAMES.iter().map(OsString::from).collect(), |path| vec![path]);
    // SAFETY: loading libheif only registers its codecs.
    let library = names.iter().find_map(|name| unsafe { Library::new(name) }.ok());
    let library = library.ok_or_else(|| match named {
        Some(path) => format!(
            "{PATH_VARIABLE} names {}, which cannot be loaded; unset it, and {ADVICE}",
            path.display()
        ),
        None => format!("it was not found; {ADVICE}"),
    })?;
    // SAFETY: `heif_init` accepts null, which selects the defaults. From version 1.14, this call
    // loads the plugins.
    unsafe {
        if let Ok(init) = library.get::<unsafe extern "C" fn(*const c_void) -> Status>("heif_init")
        {
            _ = init(ptr::null());
        }
    }
    Libheif::of(library).map_err(|_| "the one found is older than version 1.12".to_owned())
}

impl Status {
    /// # Safety
    /// The object that gave this status must be alive, and not have been used since.
    pub unsafe fn message(&self) -> String {
        // SAFETY: the text is never null, and belongs to that object.
        unsafe { CStr::from_ptr(self.message) }.to_string_lossy().replace('\n', " ")
    }
}
