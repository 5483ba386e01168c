//! Bilinear interpolation with weights in 256ths, which every processor computes alike.

/// A position between two neighbouring source pixels.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    pub near: u32,
    /// The pixel after `near`, or `near` itself at the edge.
    pub far: u32,
    /// The weight of `far`, from 0 to 256.
    pub weight: u32,
}

impl Tap {
    pub fn clamped(near: u32, weight: u32, len: u32) -> Self {
        Self { near: near.min(len - 1), far: (near + 1).min(len - 1), weight }
    }
}

/// Interpolates between the four values of `pixel(x, y)` that the taps name, and rounds once.
#[inline]
pub fn blend(x: Tap, y: Tap, pixel: impl Fn(u32, u32) -> u8) -> u8 {
    let mix = |tap: Tap, near: u32, far: u32| near * (256 - tap.weight) + far * tap.weight;
    let row = |y| mix(x, pixel(x.near, y).into(), pixel(x.far, y).into());
    ((mix(y, row(y.near), row(y.far)) + 32768) >> 16) as u8
}
