//! TIFF. Compression, layout, depth and colour combine freely in this format, so each is decoded in
//! a step of its own. No crate handles all their common combinations, so crates are used only to
//! decompress.

mod colour;
mod compression;
pub mod directory;
mod encode;
mod layout;
mod pages;
mod samples;

use image::metadata::Orientation;

use super::{FileFormat, Input, Photo, Tags, Warning, Workspace, metadata, photo};
use crate::types::Result;
use colour::Colour;
use compression::Compression;
use directory::{Directory, Tag, TiffFile, TiffResult};
pub use encode::write;
use layout::{Chunk, Layout, UNSTATED_LENGTH};
pub use pages::{file_length, has_pixels, mpf_lengths};

/// No compression makes data more than this many times as long, apart from its headers.
const MAX_GROWTH: u64 = 8;
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The bytes of headers that are assumed for a chunk whose length is not stated.
const USUAL_HEADER_BYTES: u64 = 4096;

/// The offsets of the first `limit` pages, as [`decode_page`] takes them.
pub fn pages(input: &mut dyn Input, limit: usize) -> Result<Vec<u64>> {
    Ok(pages::pages(&mut TiffFile::open(input)?, limit)?)
}

pub fn decode(input: &mut dyn Input, workspace: &mut Workspace) -> Result<Photo> {
    let pages = pages(input, 2)?;
    let photo = decode_page(input, pages[0], workspace)?;
    Ok(photo.with_warning((pages.len() > 1).then_some(Warning::MoreFrames)))
}

pub fn decode_page(input: &mut dyn Input, page: u64, workspace: &mut Workspace) -> Result<Photo> {
    let mut page = Page::open(input, page)?;
    let Layout { size, chunk, .. } = page.layout;
    let (channels, converted) = (page.colour.channels(), page.colour.converted_channels());
    // A chunk is held both stored and expanded. Applying the orientation takes a copy.
    let chunk_bytes = 2 * workspace.options.admit(chunk)?.div_ceil(chunk.width.into());
    let chunk_bytes = chunk_bytes * page.layout.row_bytes() as u64;
    let pixels = workspace.options.admit(size)?;
    workspace.reserve(size, (channels + converted) as u64 + chunk_bytes.div_ceil(pixels))?;

    let mut samples = workspace.buffer(size.area() * channels, 0)?;
    let warning = page.read_samples(&mut samples)?;
    let icc_profile = page.metadata(Tag::IccProfile).filter(|_| workspace.options.picture);
    let cmyk_profile = icc_profile.as_deref().filter(|_| page.colour.is_plain_cmyk());
    let converted_rgb = cmyk_profile.and_then(|profile| metadata::cmyk_to_srgb(&samples, profile));
    let mut photo =
        Photo::of_samples(size, converted, page.colour.convert(samples), workspace.options);
    photo.picture =
        converted_rgb.map(|rgb| photo::wrap_samples(size, 3, rgb).into()).or(photo.picture);
    (photo.icc_profile, photo.metadata.resolution) = (icc_profile, page.resolution());
    if workspace.options.picture {
        photo.metadata.tags = page.tags();
    }
    if page.colour.is_premultiplied() {
        photo.divide_picture_by_alpha();
    }
    let has_unlisted_slices = pages::has_unlisted_slices(&mut page.file, &page.directory);
    let photo = photo
        .with_warning(warning)
        .with_warning(has_unlisted_slices.then_some(Warning::UnlistedSlices));
    Ok(photo.oriented(page.orientation()))
}

struct Page<'a> {
    file: TiffFile<'a>,
    directory: Directory,
    layout: Layout,
    colour: Colour,
}

impl<'a> Page<'a> {
    fn open(input: &'a mut dyn Input, offset: u64) -> TiffResult<Self> {
        let mut file = TiffFile::open(input)?;
        let directory = file.directory(offset)?;
        let layout = Layout::read(&mut file, &directory)?;
        let colour = Colour::read(&mut file, &directory, &layout)?;
        Ok(Self { file, directory, layout, colour })
    }

    /// Fills `samples` with the channels that are used, interleaved and reduced to 8 bits. Returns
    /// any warning.
    fn read_samples(&mut self, samples: &mut [u8]) -> TiffResult<Option<Warning>> {
        let Self { file, layout, colour, .. } = self;
        let (width, channels, interleaved) =
            (layout.size.width as usize, colour.channels(), layout.interleaved());
        let (mut is_damaged, mut outliers, mut narrow) = (false, 0, Vec::new());
        // Each byte is read, in a form that compression may have grown, and then expanded. Up to
        // half of a tile may be padding.
        let pixel_bits = (layout.samples_per_pixel * layout.samples.bits) as u64;
        file.allowance += 2 * (MAX_GROWTH + 1) * (layout.size.area() as u64 * pixel_bits / 8);
        for chunk in layout.chunks(channels)? {
            let (mut rows, has_damage) = read_chunk(file, layout, colour, &chunk)?;
            is_damaged |= has_damage;
            let columns = (width - chunk.left).min(chunk.size.width as usize);
            narrow.resize(columns * interleaved, 0);
            let lines = samples.chunks_exact_mut(width * channels).skip(chunk.top);
            for (row, line) in rows.chunks_exact_mut(layout.row_bytes()).zip(lines) {
                let line = &mut line[chunk.left * channels..][..columns * channels];
                if interleaved == channels {
                    outliers += layout.samples.narrow(row, interleaved, line);
                    continue;
                }
                outliers += layout.samples.narrow(row, interleaved, &mut narrow);
                for (to, from) in line.chunks_mut(channels).zip(narrow.chunks(interleaved)) {
                    to[chunk.plane..].iter_mut().zip(from).for_each(|(to, from)| *to = *from);
                }
            }
        }
        Ok(is_damaged
            .then_some(Warning::Damaged(FileFormat::Tiff))
            .or((outliers > samples.len() / 10).then_some(Warning::OutOfRange)))
    }

    /// The bytes of a `tag`, if they can be read. Broken metadata is no reason to refuse good
    /// pixels.
    fn metadata(&mut self, tag: Tag) -> Option<Vec<u8>> {
        self.file.bytes(&self.directory, tag).ok().filter(|bytes| !bytes.is_empty())
    }

    fn tags(&mut self) -> Tags {
        let mut tags = Tags::default();
        tags.add_directory(&mut self.file, self.directory.offset);
        tags.add_xmp(&self.metadata(Tag::Xmp).unwrap_or_default());
        tags.add_iptc(&self.metadata(Tag::Iptc).unwrap_or_default());
        tags
    }

    fn resolution(&mut self) -> Option<[f64; 2]> {
        let [across, down] = [Tag::XResolution, Tag::YResolution]
            .map(|tag| self.file.fractions(&self.directory, tag));
        let unit = self.file.first(&self.directory, Tag::ResolutionUnit).ok()?.unwrap_or(2);
        metadata::resolution([across?, down?].map(|[value]| value.into()), unit)
    }

    fn orientation(&mut self) -> Orientation {
        let tag = self.file.first(&self.directory, Tag::Orientation).ok().flatten();
        let stated = tag.and_then(|tag| Orientation::from_exif(tag.try_into().ok()?));
        stated.unwrap_or_else(|| metadata::orientation([], self.metadata(Tag::Xmp).as_deref()))
    }
}

/// Reads and decompresses the rows of `chunk`. Also returns whether it is damaged.
fn read_chunk(
    file: &mut TiffFile,
    layout: &Layout,
    colour: &Colour,
    chunk: &Chunk,
) -> TiffResult<(Vec<u8>, bool)> {
    let length = match colour.chroma_block() {
        Some(block) => colour::subsampled_length(chunk.size, block),
        None => layout.row_bytes() * chunk.size.height as usize,
    };
    let stored_length = match (&layout.compression, chunk.length) {
        (Compression::None, _) => length as u64,
        (_, UNSTATED_LENGTH) => length as u64 * MAX_GROWTH + USUAL_HEADER_BYTES,
        (_, stated) => stated.min(length as u64 * MAX_GROWTH + MAX_HEADER_BYTES),
    };
    let mut stored = file.read_at_most(chunk.offset, stored_length)?;
    if layout.has_reversed_bits && !matches!(layout.compression, Compression::Jpeg(_)) {
        stored.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
    }
    let (rows, is_damaged) = layout.compression.expand(file, stored, chunk.size, length)?;
    let upsampled = colour.chroma_block().map(|block| colour::upsample(&rows, chunk.size, block));
    Ok((upsampled.unwrap_or(rows), is_damaged))
}
