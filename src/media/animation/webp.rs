//! The metadata of a WebP file, and the frames of an animated one.

use image_webp::{LoopCount, WebPDecoder};

use super::{BYTES_PER_PIXEL, Frames, Survey, admit};
use crate::media::{DecodeOptions, FileFormat, Input, Metadata, Photo, orientation, undecodable};
use crate::types::{Error, Result, Size};

const MAX_METADATA_BYTES: usize = 16 << 20;

pub fn survey(input: &mut dyn Input) -> Option<Survey> {
    let mut file = WebPDecoder::new(input).ok()?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (exif, xmp) = (file.exif_metadata().ok().flatten(), file.xmp_metadata().ok().flatten());
    let orientation = orientation::find(exif.as_deref(), xmp.as_deref());
    let plays = match file.loop_count() {
        LoopCount::Forever => 0,
        LoopCount::Times(plays) => plays.get().into(),
    };
    let metadata = Metadata { plays, is_lossy_webp: file.is_lossy(), ..Metadata::default() };
    Some(Survey { orientation, is_animated: file.num_frames() > 1, metadata })
}

pub fn frames(mut input: Box<dyn Input>, options: DecodeOptions) -> Result<Frames> {
    let is_cut = is_cut(&mut input)?;
    let mut file = WebPDecoder::new(input).map_err(broken)?;
    file.set_memory_limit(MAX_METADATA_BYTES);
    let (width, height) = file.dimensions();
    let (size, channels) = (Size::new(width, height), if file.has_alpha() { 4 } else { 3 });
    admit(size, BYTES_PER_PIXEL, options)?;
    // Browsers clear to this, whatever colour the file suggests.
    file.set_background_color([0; 4]).map_err(broken)?;
    let icc_profile = file.icc_profile().ok().flatten().filter(|_| options.picture);

    let frames = (0..file.num_frames()).map(move |_| {
        let mut samples = vec![0; size.area() * channels];
        let milliseconds = file.read_frame(&mut samples).map_err(broken)?;
        let mut frame = Photo::of_samples(size, channels, samples, options);
        frame.metadata.duration = Some(f64::from(milliseconds) / 1e3);
        Ok(Photo { icc_profile: icc_profile.clone(), ..frame })
    });
    Ok(Box::new(frames.chain(is_cut.then(|| Err(undecodable(FileFormat::WebP, "it ends early"))))))
}

/// The decoder does not tell, since it counts just the frames that are there.
fn is_cut(input: &mut dyn Input) -> Result<bool> {
    let mut header = [0; 8];
    input.read_exact(&mut header)?;
    let length = input.seek(std::io::SeekFrom::End(0))?;
    input.rewind()?;
    Ok(length < 8 + (u64::from_le_bytes(header) >> 32))
}

fn broken(cause: image_webp::DecodingError) -> Error {
    undecodable(FileFormat::WebP, cause)
}
