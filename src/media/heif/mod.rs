//! HEIC and AVIF, through libheif. The container's rotation is applied, and any orientation in the
//! EXIF is ignored, since it only repeats that.

mod file;
mod library;
pub mod properties;
mod reader;

use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, Rgba};

use super::{
    Cicp, DecodeOptions, FileFormat, Input, Photo, Tags, ToneMap, Warning, Workspace, photo,
};
use crate::types::Result;
use file::{HeifFile, HeifImage, Pixels};
use properties::{Properties, Transform};

/// The memory for the codec's planes, the planes with full chroma, the interleaved and rotated
/// pixels, and our own copy. Samples of over 8 bits double it.
const BYTES_PER_PIXEL: u64 = 16;
/// The bytes at the start of a file that hold its major brand and a dozen compatible ones.
const BRAND_BYTES: usize = 64;

/// The identifiers of the first `limit` images, as [`decode_page`] takes them.
pub fn pages(
    input: &mut dyn Input,
    format: FileFormat,
    options: DecodeOptions,
    limit: usize,
) -> Result<Vec<u64>> {
    let file = HeifFile::open(input, format, options.max_pixels)?;
    Ok(file.images(limit)?.into_iter().map(u64::from).collect())
}

pub fn decode(
    input: &mut dyn Input,
    format: FileFormat,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let mut brands = input.fill_buf()?.chunks(4).take(BRAND_BYTES / 4).skip(2);
    let sequence_warning = match brands.position(FileFormat::is_sequence_brand) {
        Some(0) => Some(Warning::MoreFrames),
        minor => minor.and(Some(Warning::UnreadSequence)),
    };
    let properties = Properties::read(input)?;
    let file = HeifFile::open(input, format, workspace.options.max_pixels)?;
    let images = file.images(2)?;
    let photo = read(&file, &properties, images[0], workspace)?;
    Ok(photo.with_warning(sequence_warning.or((images.len() > 1).then_some(Warning::MoreFrames))))
}

pub fn decode_page(
    input: &mut dyn Input,
    format: FileFormat,
    page: u64,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let properties = Properties::read(input)?;
    let file = HeifFile::open(input, format, workspace.options.max_pixels)?;
    read(&file, &properties, page as u32, workspace)
}

fn read(
    file: &HeifFile,
    properties: &Properties,
    id: u32,
    workspace: &mut Workspace,
) -> Result<Photo> {
    let (image, options) = (file.image(id)?, workspace.options);
    workspace.reserve(image.size(), BYTES_PER_PIXEL << u32::from(image.is_deep()))?;
    let (pixels, cicp) = (image.decode()?, cicp(&image));
    let Pixels { size, channels, bits, is_damaged, .. } = pixels;
    options.admit(size)?;
    let map = cicp.and_then(|cicp| ToneMap::new(cicp, bits));
    let mut samples = narrow(&pixels, map.as_ref());
    drop(pixels);

    // libheif leaves a monochrome image in the limited range. Only a second decoding can tell one
    // from a colour image that happens to be grey, so that is done only if every pixel is grey and
    // the range may be limited.
    if image.nclx().is_none_or(|nclx| nclx.is_full_range == 0)
        && samples.chunks(channels).all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2])
        && let Ok((luma @ Pixels { is_monochrome: true, .. }, true)) = image.decode_luma()
    {
        let greys = full_range(&luma, true, map.as_ref());
        samples.chunks_mut(channels).zip(greys).for_each(|(pixel, grey)| pixel[..3].fill(grey));
    }

    let mut photo = Photo::of_samples(size, channels, samples, options);
    if options.picture {
        repair_alpha(&mut photo, &image, properties, options)?;
        // After tone mapping, the file's own profile no longer describes the samples.
        let stored = image.icc_profile().filter(|_| map.is_none());
        photo.icc_profile = stored.or_else(|| cicp?.icc_profile());
        photo.metadata.tags = tags(&image);
    }
    if image.is_premultiplied() {
        photo.divide_picture_by_alpha();
    }
    Ok(photo.with_warning(is_damaged.then_some(Warning::Damaged(file.format))))
}

/// Decodes the alpha of `image` separately, if libheif may have got it wrong.
///
/// libheif leaves alpha in the limited range, and its older versions drop an alpha image of another
/// size. Also, libavif long wrote alpha images without transforms, so browsers apply those of the
/// colour image, which libheif does not.
fn repair_alpha(
    photo: &mut Photo,
    image: &HeifImage,
    properties: &Properties,
    options: DecodeOptions,
) -> Result<()> {
    let Some(alpha) = image.auxiliary(|id| properties.is_alpha(id)) else { return Ok(()) };
    let has_own = !properties.transforms(alpha.id).is_empty();
    let missing = if has_own { Vec::new() } else { properties.transforms(image.id) };
    let reaches_an_end = |pixel: &Rgba<u8>| [0, u8::MAX].contains(&pixel[3]);
    if missing.is_empty()
        && photo.picture().as_rgba8().is_some_and(|rgba| rgba.pixels().any(reaches_an_end))
    {
        return Ok(());
    }
    options.admit(alpha.size())?;
    let (luma, is_limited) = alpha.decode_luma()?;
    let mut alpha = photo::wrap_samples(luma.size, 1, full_range(&luma, is_limited, None));
    missing.into_iter().for_each(|transform| transform.apply(&mut alpha));
    let mut rgba = photo.picture().to_rgba8();
    let alpha = alpha.resize_exact(rgba.width(), rgba.height(), FilterType::Triangle);
    rgba.pixels_mut().zip(alpha.as_bytes()).for_each(|(pixel, &alpha)| pixel[3] = alpha);
    photo.picture = Some(DynamicImage::from(rgba).into());
    Ok(())
}

/// The properties of an animation's still image that apply to its frames too.
#[derive(Default)]
pub struct StillImage {
    orientations: Vec<Orientation>,
    is_premultiplied: bool,
    icc_profile: Option<Vec<u8>>,
    tags: Tags,
}

impl StillImage {
    /// Reads the properties of the file's still image, or returns the defaults if it has none.
    pub fn read(input: &mut dyn Input, format: FileFormat, options: DecodeOptions) -> Result<Self> {
        let properties = Properties::read(input)?;
        if !properties.has_primary_image() {
            return Ok(Self::default());
        }
        let file = HeifFile::open(input, format, options.max_pixels)?;
        let image = file.image(file.images(1)?[0])?;
        let orientations =
            properties.transforms(image.id).into_iter().filter_map(|transform| match transform {
                Transform::Orient(orientation) => Some(orientation),
                // The track states its own crop, which playback applies.
                Transform::Crop(_) => None,
            });
        let is_hdr = cicp(&image).is_some_and(Cicp::is_hdr);
        Ok(Self {
            orientations: orientations.collect(),
            is_premultiplied: image.is_premultiplied(),
            icc_profile: image.icc_profile().filter(|_| options.picture && !is_hdr),
            tags: tags(&image),
        })
    }

    /// Applies the properties to `frame`. The orientation is skipped if the frame `is_upright`
    /// already, because its track has a rotation of its own.
    pub fn apply_to(&self, mut frame: Photo, is_upright: bool) -> Photo {
        if self.is_premultiplied {
            frame.divide_picture_by_alpha();
        }
        frame.icc_profile = self.icc_profile.clone().or(frame.icc_profile);
        frame.metadata.tags = self.tags.clone();
        self.orientations.iter().copied().filter(|_| !is_upright).fold(frame, Photo::oriented)
    }
}

fn cicp(image: &HeifImage) -> Option<Cicp> {
    image.nclx().map(|nclx| Cicp { primaries: nclx.primaries as u8, transfer: nclx.transfer as u8 })
}

/// Reduces the samples to 8 bits. They keep their high bits, unless there is a tone `map` for the
/// colours.
fn narrow(pixels: &Pixels, map: Option<&ToneMap>) -> Vec<u8> {
    let Pixels { size, channels, bits, .. } = *pixels;
    let mut samples = Vec::with_capacity(size.area() * channels);
    pixels.each_row(|row| {
        let start = samples.len();
        samples.extend(row.iter().map(|level| (level >> (bits - 8)) as u8));
        let Some(map) = map else { return };
        for (to, from) in samples[start..].chunks_mut(channels).zip(row.chunks(channels)) {
            to[..3].copy_from_slice(&map.apply([from[0], from[1], from[2]]));
        }
    });
    samples
}

/// Reduces `luma` to 8 bits in the full range, through any tone `map`.
fn full_range(luma: &Pixels, is_limited: bool, map: Option<&ToneMap>) -> Vec<u8> {
    let (unit, mut samples) = ((1 << (luma.bits - 8)) as f32, Vec::with_capacity(luma.size.area()));
    let (black, gain) = if is_limited { (16.0 * unit, 255.0 / 219.0) } else { (0.0, 1.0) };
    let convert = |&level: &u16| {
        let level = (f32::from(level) - black) * gain;
        map.map_or((level / unit).round() as u8, |map| map.apply([level as u16; 3])[1])
    };
    luma.each_row(|row| samples.extend(row.iter().map(convert)));
    samples
}

fn tags(image: &HeifImage) -> Tags {
    let mut tags = Tags::default();
    image.metadata(c"Exif").for_each(|block| tags.add_exif_box(&block));
    image.metadata(c"mime").for_each(|packet| tags.add_xmp(&packet));
    tags
}
