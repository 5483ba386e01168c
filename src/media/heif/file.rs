//! Safe owners of libheif's objects: a file, an image in it, and that image's pixels.

use std::ffi::{CStr, c_int};
use std::io::SeekFrom;
use std::{mem, ptr, slice};

use super::library::{Libheif, Nclx, Object, Status};
use super::reader::{READER, Source};
use crate::media::{DecodeOptions, FileFormat, Input, undecodable};
use crate::types::{Error, Result, Size};

const COLOUR_SPACE_RGB: c_int = 1;
/// As a colour space or a chroma format, this asks for the one that the codec produces.
const AS_STORED: c_int = 99;
const CHROMA_MONOCHROME: c_int = 0;
const CHANNEL_LUMA: c_int = 0;
const CHANNEL_INTERLEAVED: c_int = 10;
/// The values of `heif_chroma`, indexed by whether samples take two bytes (little-endian), and then
/// by whether there is alpha.
const INTERLEAVINGS: [[c_int; 2]; 2] = [[10, 11], [14, 15]];
/// The codes and subcodes of `heif_error` for a codec that is not installed.
const NO_CODEC: [(c_int, c_int); 2] = [(4, 3000), (11, 6003)];
/// The limit on the items of a file, which are its images, their tiles and their tags.
const MAX_ITEMS: u32 = 1 << 17;
/// The most auxiliary images, or blocks of tags, that are looked at for one image.
const MAX_IDS: usize = 16;

pub struct HeifFile<'a> {
    context: Owned,
    pub format: FileFormat,
    libheif: &'static Libheif,
    /// The context reads through this field, so it must be dropped after the context.
    _source: Box<Source<'a>>,
}

pub struct HeifImage<'a, 'input> {
    pub id: u32,
    handle: Owned,
    file: &'a HeifFile<'input>,
}

/// Decoded pixels: interleaved RGB or RGBA, or luma alone.
pub struct Pixels {
    pub size: Size,
    pub channels: usize,
    /// The bits of each sample. Above 8, a sample takes two bytes.
    pub bits: u32,
    /// Whether any tiles could not be decoded. Newer versions of libheif leave those blank.
    pub is_damaged: bool,
    pub is_monochrome: bool,
    plane: *const u8,
    stride: usize,
    image: Owned,
}

/// An object, and the function that frees it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl<'a> HeifFile<'a> {
    pub fn open(input: &'a mut dyn Input, format: FileFormat, max_pixels: u64) -> Result<Self> {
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
            file.set_limits(max_pixels);
            let read = libheif.context_read_from_reader;
            file.check(read(file.context.0, &READER, source.cast(), ptr::null()))?;
            Ok(file)
        }
    }

    /// Replaces libheif's default limits, which refuse a camera's largest photos. The new limits on
    /// pixels and memory follow from `max_pixels`, with room for the padding of tiles and codecs.
    fn set_limits(&self, max_pixels: u64) {
        let Some(get) = self.libheif.context_get_security_limits else { return };
        // SAFETY: the context is alive and owns the limits, whose version says which fields they
        // have.
        unsafe {
            let limits = get(self.context.0);
            (*limits).image_pixels =
                max_pixels.max(DecodeOptions::default().max_pixels).saturating_mul(4);
            ((*limits).tiles, (*limits).items) = (MAX_ITEMS.into(), MAX_ITEMS);
            (*limits).children_per_box = MAX_ITEMS;
            (*limits).block_bytes = (*limits).image_pixels.saturating_mul(8);
            if (*limits).version >= 2 {
                (*limits).total_bytes = 0;
            }
        }
    }

    /// The identifiers of up to `limit` images, the primary one first. Thumbnails, tiles and depth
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
        Ok(HeifImage { id, handle: Owned(handle, self.libheif.image_handle_release), file: self })
    }

    /// Converts `status`, which must come from the latest call to libheif, to a result.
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
        // Versions before 1.18 refuse the photos of iOS 18 with a message that has these words.
        let is_too_old = self.libheif.minor_version() < 18 && message.contains("auxiliary image");
        let advice = if is_too_old { "; a newer libheif, 1.18 or later, reads it" } else { "" };
        let version = self.libheif.version();
        Err(undecodable(self.format, format!("libheif {version} says: {message}{advice}")))
    }
}

impl HeifImage<'_, '_> {
    /// The size of the upright image.
    pub fn size(&self) -> Size {
        let libheif = self.file.libheif;
        let sides = [libheif.image_handle_get_width, libheif.image_handle_get_height];
        let [width, height] = sides.map(|side| self.query(side) as u32);
        Size::new(width, height)
    }

    /// Whether the samples have more than 8 bits.
    pub fn is_deep(&self) -> bool {
        self.query(self.file.libheif.image_handle_get_luma_bits_per_pixel) > 8
    }

    pub fn is_premultiplied(&self) -> bool {
        self.query(self.file.libheif.image_handle_is_premultiplied_alpha) != 0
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
        let libheif = self.file.libheif;
        self.handle.nclx(libheif, libheif.image_handle_get_nclx_color_profile)
    }

    /// The image's metadata blocks of this `kind`, such as `Exif`.
    pub fn metadata(&self, kind: &CStr) -> impl Iterator<Item = Vec<u8>> {
        let (libheif, handle) = (self.file.libheif, self.handle.0);
        let list = libheif.image_handle_get_list_of_metadata_block_IDs;
        // SAFETY: the handle is alive, and the list has the room stated.
        let ids = collect_ids(|ids, room| unsafe { list(handle, kind.as_ptr(), ids, room) });
        // SAFETY: the handle is alive, and the buffer has the size that it asks for.
        ids.into_iter().filter_map(move |id| unsafe {
            let mut block = vec![0; (libheif.image_handle_get_metadata_size)(handle, id)];
            ((libheif.image_handle_get_metadata)(handle, id, block.as_mut_ptr()).code == 0)
                .then_some(block)
        })
    }

    /// The first auxiliary image whose identifier `is_wanted` accepts.
    pub fn auxiliary(&self, is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        const ALL_KINDS: c_int = 0;
        let (libheif, handle, mut made) = (self.file.libheif, self.handle.0, ptr::null_mut());
        let list = libheif.image_handle_get_list_of_auxiliary_image_IDs;
        // SAFETY: the handle is alive, and the list has the room stated.
        let ids = collect_ids(|ids, room| unsafe { list(handle, ALL_KINDS, ids, room) });
        let id = ids.into_iter().find(|&id| is_wanted(id))?;
        // SAFETY: the handle is alive.
        let status =
            unsafe { (libheif.image_handle_get_auxiliary_image_handle)(handle, id, &mut made) };
        (status.code == 0).then(|| Self {
            id,
            handle: Owned(made, libheif.image_handle_release),
            file: self.file,
        })
    }

    /// Decodes the image to RGB or RGBA, with its tiles joined and its crop, rotation and mirroring
    /// applied.
    pub fn decode(&self) -> Result<Pixels> {
        let has_alpha =
            usize::from(self.query(self.file.libheif.image_handle_has_alpha_channel) != 0);
        let layout = INTERLEAVINGS[usize::from(self.is_deep())][has_alpha];
        self.decode_as(COLOUR_SPACE_RGB, layout, CHANNEL_INTERLEAVED, 3 + has_alpha)
    }

    /// Decodes just the luma, as it is stored. Also returns whether it has the limited range.
    pub fn decode_luma(&self) -> Result<(Pixels, bool)> {
        let (libheif, luma) =
            (self.file.libheif, self.decode_as(AS_STORED, AS_STORED, CHANNEL_LUMA, 1)?);
        // If the container does not state the range, the coded data decides it.
        let nclx =
            self.nclx().or_else(|| luma.image.nclx(libheif, libheif.image_get_nclx_color_profile));
        Ok((luma, nclx.is_some_and(|nclx| nclx.is_full_range == 0)))
    }

    fn decode_as(
        &self,
        space: c_int,
        chroma: c_int,
        channel: c_int,
        channels: usize,
    ) -> Result<Pixels> {
        let (libheif, mut image, mut stride) = (self.file.libheif, ptr::null_mut(), 0);
        // SAFETY: the handle is alive, and the image is used only once it has been made.
        let pixels = unsafe {
            self.file.check((libheif.decode_image)(
                self.handle.0,
                &mut image,
                space,
                chroma,
                ptr::null(),
            ))?;
            let getters = [
                libheif.image_get_width,
                libheif.image_get_height,
                libheif.image_get_bits_per_pixel_range,
            ];
            let [width, height, bits] = getters.map(|get| get(image, channel).max(0) as u32);
            Pixels {
                size: Size::new(width, height),
                channels,
                bits: if self.is_deep() { bits.clamp(9, 16) } else { 8 },
                plane: (libheif.image_get_plane_readonly)(image, channel, &mut stride),
                is_damaged: has_damage(libheif, image),
                is_monochrome: (libheif.image_get_chroma_format)(image) == CHROMA_MONOCHROME,
                stride: stride.max(0) as usize,
                image: Owned(image, libheif.image_release),
            }
        };
        let is_sound = !pixels.plane.is_null() && pixels.stride >= pixels.row_bytes();
        is_sound
            .then_some(pixels)
            .ok_or_else(|| undecodable(self.file.format, "libheif gave no pixels"))
    }

    fn query(&self, getter: unsafe extern "C" fn(Object) -> c_int) -> c_int {
        // SAFETY: each getter takes just an image's handle, and the handle is alive.
        unsafe { getter(self.handle.0) }
    }
}

/// Calls `fill` with a pointer to a list and its capacity, and returns the identifiers that it
/// wrote.
fn collect_ids(fill: impl FnOnce(*mut u32, c_int) -> c_int) -> Vec<u32> {
    let mut ids = vec![0; MAX_IDS];
    let count = fill(ids.as_mut_ptr(), MAX_IDS as c_int);
    ids.truncate(count.max(0) as usize);
    ids
}

/// Whether libheif warned of damage while it decoded `image`.
///
/// # Safety
///
/// `image` must be alive.
unsafe fn has_damage(libheif: &Libheif, image: Object) -> bool {
    /// The subcodes of warnings that lose no pixels. They are about an unknown colour space, or one
    /// that the container and the codec disagree on.
    const HARMLESS: [c_int; 4] = [133, 134, 135, 152];
    let Some(warnings) = libheif.image_get_decoding_warnings else { return false };
    // SAFETY: given a capacity of 0, the function only counts the warnings. Before 1.21 it ignores
    // any other capacity and writes them all, so the list must hold that many. All zeros are a
    // valid `Status`.
    unsafe {
        let count = warnings(image, 0, ptr::null_mut(), 0).max(0);
        let mut found: Vec<Status> = (0..count).map(|_| mem::zeroed()).collect();
        warnings(image, 0, found.as_mut_ptr(), count);
        found.iter().any(|warning| warning.code != 0 && !HARMLESS.contains(&warning.subcode))
    }
}

impl Pixels {
    /// Calls `take` with each row's samples in turn.
    pub fn each_row(&self, mut take: impl FnMut(&[u16])) {
        let mut levels = Vec::new();
        for row in self.rows() {
            levels.clear();
            match self.bits {
                8 => levels.extend(row.iter().map(|&level| u16::from(level))),
                _ => {
                    levels.extend(row.as_chunks().0.iter().map(|&level| u16::from_le_bytes(level)))
                }
            }
            take(&levels);
        }
    }

    fn rows(&self) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the image is alive, and has this many rows, each at least this long.
        let row =
            |y| unsafe { slice::from_raw_parts(self.plane.add(y * self.stride), self.row_bytes()) };
        (0..self.size.height as usize).map(row)
    }

    fn row_bytes(&self) -> usize {
        self.size.width as usize * self.channels * self.bits.div_ceil(8) as usize
    }
}

impl Owned {
    /// Reads the object's code points with `get`, which must be the function for this kind of
    /// object.
    fn nclx(
        &self,
        libheif: &Libheif,
        get: unsafe extern "C" fn(Object, *mut *mut Nclx) -> Status,
    ) -> Option<Nclx> {
        let mut made = ptr::null_mut();
        // SAFETY: the object is alive. The profile is read if it was made, and then freed.
        unsafe {
            let status = get(self.0, &mut made);
            let nclx = *made.as_ref().filter(|_| status.code == 0)?;
            (libheif.nclx_color_profile_free)(made);
            Some(nclx)
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the one that frees this object, which nothing uses afterwards.
        unsafe { self.1(self.0) }
    }
}
