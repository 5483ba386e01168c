//! Netpbm's formats. Left alone, the encoder writes PAM, which few programs read.

use std::io::{self, Write};

use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};

use crate::Picture;

/// As PGM or PPM. `picture` must have no alpha.
pub fn write(picture: Picture, out: &mut impl Write) -> io::Result<()> {
    let subtype = if picture.channels() == 1 { PnmSubtype::Graymap } else { PnmSubtype::Pixmap };
    let encoder = PnmEncoder::new(out).with_subtype(subtype(SampleEncoding::Binary));
    picture.pixels.write_with_encoder(encoder).map_err(io::Error::other)
}

/// As PBM, with each grey taken for black or white.
pub fn write_bitmap(mut picture: Picture, out: &mut impl Write) -> io::Result<()> {
    if picture.channels() > 1 {
        return Err(io::Error::other(
            "PBM holds only black and white, and the picture is in colour",
        ));
    }
    picture.samples_mut().iter_mut().for_each(|grey| *grey /= 128);
    let encoder = PnmEncoder::new(out).with_subtype(PnmSubtype::Bitmap(SampleEncoding::Binary));
    picture.pixels.write_with_encoder(encoder).map_err(io::Error::other)
}
