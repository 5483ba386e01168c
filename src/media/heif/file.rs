//! Safe owners of libheif's objects: a file, an image in it, and that image's pixels.

use std::ffi::c_int;
use std::io::SeekFrom;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::library::{Libheif, Nclx, Object, Reader, Status};
use crate::media::{FileFormat, Input, undecodable};
use crate::types::{Error, Result, Size};

const COLOUR_SPACE_RGB: c_int = 1;
const CHANNEL_INTERLEAVED: c_int = 10;
/// `heif_chroma`, by whether samples take two bytes, little-endian, and by whether there is alpha.
const INTERLEAVINGS: [[c_int; 2]; 2] = [[10, 11], [14, 15]];
/// The codes and subcodes of `heif_error` for a codec that is not installed.
const NO_CODEC: [(c_int, c_int); 2] = [(4, 3000), (11, 6003)];

pub struct HeifFile<'a> {
    context: Owned,
    pub format: FileFormat,
    libheif: &'static Libheif,
    /// The context reads through it, so it is dropped later.
    _source: Box<Source<'a>>,
}

pub struct HeifImage<'a, 'input> {
    handle: Owned,
    file: &'a HeifFile<'input>,
}

/// Interleaved RGB or RGBA.
pub struct Pixels {
    pub size: Size,
    pub channels: usize,
    /// Above 8, a sample takes two bytes.
    pub bits: u32,
    /// Whether tiles are missing, which newer versions leave blank.
    pub is_damaged: bool,
    plane: *const u8,
    stride: usize,
    _image: Owned,
}

/// An object, and the function that frees it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl<'a> HeifFile<'a> {
    pub fn open(input: &'a mut dyn Input, format: FileFormat) -> Result<Self> {
        let libheif = Libheif::get().map_err(|cause| {
            Error::Decode(format!("reading {format} needs the library libheif, but {cause}"))
        })?;
        let length = input.seek(SeekFrom::End(0))?;
        input.rewind()?;
        let source = Box::into_raw(Box::new(Source { input, length }));
        // SAFETY: the reader is static, and its source is owned by the file beside the context.
        unsafe {
            let context = Owned((libheif.context_alloc)(), libheif.context_free);
            let file = Self { context, format, libheif, _source: Box::from_raw(source) };
            let read = libheif.context_read_from_reader;
            file.check(read(file.context.0, &READER, source.cast(), ptr::null()))?;
            Ok(file)
        }
    }

    /// The numbers of up to `limit` images, the primary one first. Thumbnails, tiles and depth
    /// maps are not among them.
    pub fn images(&self, limit: usize) -> Result<Vec<u32>> {
        let (mut primary, mut ids) = (0, vec![0; limit]);
        // SAFETY: the context is alive, and the list has the room stated.
        let count = unsafe {
            self.check((self.libheif.context_get_primary_image_ID)(self.context.0, &mut primary))?;
            let list = self.libheif.context_get_list_of_top_level_image_IDs;
            list(self.context.0, ids.as_mut_ptr(), limit as c_int)
        };
        let others = ids.into_iter().take(count as usize).filter(|&id| id != primary);
        Ok([primary].into_iter().chain(others).take(limit).collect())
    }

    pub fn image(&self, id: u32) -> Result<HeifImage<'_, 'a>> {
        let mut handle = ptr::null_mut();
        // SAFETY: the context is alive.
        self.check(unsafe {
            (self.libheif.context_get_image_handle)(self.context.0, id, &mut handle)
        })?;
        Ok(HeifImage { handle: Owned(handle, self.libheif.image_handle_release), file: self })
    }

    /// `status` must be that of the last call.
    fn check(&self, status: Status) -> Result<()> {
        if status.code == 0 {
            return Ok(());
        }
        if NO_CODEC.contains(&(status.code, status.subcode)) {
            let (format, plugin) =
                (self.format, if self.format == FileFormat::Avif { "dav1d" } else { "libde265" });
            let advice = format!("install one: Debian and Ubuntu call it libheif-plugin-{plugin}");
            return Err(Error::Decode(format!(
                "libheif has no decoder for this {format} file; {advice}"
            )));
        }
        // SAFETY: the file's objects are alive, and no call has followed.
        let message = unsafe { status.message() };
        Err(undecodable(self.format, format!("libheif {} says: {message}", self.libheif.version())))
    }
}

impl HeifImage<'_, '_> {
    /// Once it is upright.
    pub fn size(&self) -> Size {
        let libheif = self.file.libheif;
        let sides = [libheif.image_handle_get_width, libheif.image_handle_get_height];
        let [width, height] = sides.map(|side| self.ask(side) as u32);
        Size::new(width, height)
    }

    pub fn is_deep(&self) -> bool {
        self.ask(self.file.libheif.image_handle_get_luma_bits_per_pixel) > 8
    }

    pub fn is_premultiplied(&self) -> bool {
        self.ask(self.file.libheif.image_handle_is_premultiplied_alpha) != 0
    }

    pub fn icc_profile(&self) -> Option<Vec<u8>> {
        let (libheif, handle) = (self.file.libheif, self.handle.0);
        // SAFETY: the handle is alive, and the buffer has the size that it asks for.
        unsafe {
            let mut profile = vec![0; (libheif.image_handle_get_raw_color_profile_size)(handle)];
            let copy = libheif.image_handle_get_raw_color_profile;
            (!profile.is_empty() && copy(handle, profile.as_mut_ptr()).code == 0).then_some(profile)
        }
    }

    pub fn nclx(&self) -> Option<Nclx> {
        let (libheif, mut made) = (self.file.libheif, ptr::null_mut());
        // SAFETY: the handle is alive. The profile is read if it was made, and then freed.
        unsafe {
            let status = (libheif.image_handle_get_nclx_color_profile)(self.handle.0, &mut made);
            let nclx = *made.as_ref().filter(|_| status.code == 0)?;
            (libheif.nclx_color_profile_free)(made);
            Some(nclx)
        }
    }

    /// Joins the tiles, and applies the file's crop, rotation and mirroring.
    pub fn decode(&self) -> Result<Pixels> {
        let (libheif, mut image, mut stride) = (self.file.libheif, ptr::null_mut(), 0);
        let has_alpha = usize::from(self.ask(libheif.image_handle_has_alpha_channel) != 0);
        let layout = INTERLEAVINGS[usize::from(self.is_deep())][has_alpha];
        // SAFETY: the handle is alive, and the image is used only once it has been made.
        let pixels = unsafe {
            let decode = libheif.decode_image;
            self.file.check(decode(
                self.handle.0,
                &mut image,
                COLOUR_SPACE_RGB,
                layout,
                ptr::null(),
            ))?;
            let facts = [
                libheif.image_get_width,
                libheif.image_get_height,
                libheif.image_get_bits_per_pixel_range,
            ];
            let [width, height, bits] =
                facts.map(|fact| fact(image, CHANNEL_INTERLEAVED).max(0) as u32);
            Pixels {
                size: Size::new(width, height),
                channels: 3 + has_alpha,
                bits: if self.is_deep() { bits.clamp(9, 16) } else { 8 },
                plane: (libheif.image_get_plane_readonly)(image, CHANNEL_INTERLEAVED, &mut stride),
                is_damaged: has_damage(libheif, image),
                stride: stride.max(0) as usize,
                _image: Owned(image, libheif.image_release),
            }
        };
        let is_sound = !pixels.plane.is_null() && pixels.stride >= pixels.row_bytes();
        is_sound
            .then_some(pixels)
            .ok_or_else(|| undecodable(self.file.format, "libheif gave no pixels"))
    }

    fn ask(&self, question: unsafe extern "C" fn(Object) -> c_int) -> c_int {
        // SAFETY: each question is a function of an image's handle, which is alive.
        unsafe { question(self.handle.0) }
    }
}

/// # Safety
/// `image` must be alive.
unsafe fn has_damage(libheif: &Libheif, image: Object) -> bool {
    /// The subcodes for colours of an unknown kind, which cost no pixels.
    const HARMLESS: [c_int; 3] = [133, 134, 135];
    let Some(warnings) = libheif.image_get_decoding_warnings else { return false };
    let mut found = [const { MaybeUninit::<Status>::zeroed() }; 8];
    // SAFETY: the list has the room stated, and zeros are a status.
    unsafe {
        warnings(image, 0, found.as_mut_ptr().cast(), found.len() as c_int);
        found
            .map(|it| it.assume_init())
            .iter()
            .any(|it| it.code != 0 && !HARMLESS.contains(&it.subcode))
    }
}

impl Pixels {
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the image is alive, and has this many rows, each at least this long.
        let row =
            |y| unsafe { slice::from_raw_parts(self.plane.add(y * self.stride), self.row_bytes()) };
        (0..self.size.height as usize).map(row)
    }

    pub fn pixel_bytes(&self) -> usize {
        self.channels * self.bits.div_ceil(8) as usize
    }

    fn row_bytes(&self) -> usize {
        self.size.width as usize * self.pixel_bytes()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the object's own, and nothing uses the object later.
        unsafe { self.1(self.0) }
    }
}

/// libheif reads only what it needs, and so leaves a motion photo's video on the disk.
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
    // SAFETY: as for `position`. The buffer has room for `length` bytes, which are set first.
    let (source, buffer) = unsafe {
        buffer.write_bytes(0, length);
        (&mut *source.cast::<Source>(), slice::from_raw_parts_mut(buffer, length))
    };
    source.input.read_exact(buffer).is_err().into()
}

unsafe extern "C" fn seek(position: i64, source: Object) -> c_int {
    // SAFETY: as for `position`.
    let source = unsafe { &mut *source.cast::<Source>() };
    source.input.seek(SeekFrom::Start(position as u64)).is_err().into()
}

unsafe extern "C" fn wait_for_length(length: i64, source: Object) -> c_int {
    const REACHED: c_int = 0;
    const BEYOND_THE_END: c_int = 2;
    // SAFETY: as for `position`.
    if length as u64 <= unsafe { (*source.cast::<Source>()).length } {
        REACHED
    } else {
        BEYOND_THE_END
    }
}
