//! The values that options take.

use clap::builder::RangedI64ValueParser;
use haarscan::{Device, Rect, Size};

/// An environment variable that is set to nothing counts as unset.
pub fn device(text: &str) -> haarscan::Result<Device> {
    if text.is_empty() { Ok(Device::Auto) } else { text.parse() }
}

pub fn size(text: &str) -> Result<Size, &'static str> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    let sides = width.parse().ok().zip(height.parse().ok());
    sides.map(|(width, height)| Size::new(width, height)).ok_or("expected N or WxH, in pixels")
}

pub fn rect(text: &str) -> Result<Rect, &'static str> {
    let parse = || {
        let parts: Vec<_> = text.split(',').map(str::trim).collect();
        let [x, y, width, height] = parts[..] else { return None };
        Some(Rect::new(x.parse().ok()?, y.parse().ok()?, width.parse().ok()?, height.parse().ok()?))
    };
    let rect = parse().filter(|rect| rect.width > 0 && rect.height > 0);
    rect.ok_or("expected X,Y,W,H in pixels, with W and H above 0")
}

pub fn margin(text: &str) -> Result<f64, &'static str> {
    let margin = text.parse().ok().filter(|margin| (0.0..=4.0).contains(margin));
    margin.ok_or("expected a part of the box's size from 0 to 4, such as 0.25")
}

pub fn portrait_size(text: &str) -> Result<Size, &'static str> {
    let is_usable = |size: &Size| size.area() > 0 && size.fits_in(Size::new(4096, 4096));
    size(text).ok().filter(is_usable).ok_or("expected N or WxH, from 1 to 4096 pixels a side")
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=60.0).contains(seconds));
    seconds.ok_or("expected seconds from 0 to 60, such as 0.5")
}

pub fn quality() -> RangedI64ValueParser<u8> {
    clap::value_parser!(u8).range(1..=100)
}
