//! Hides faces in a picture, or in one plane of a video's frame.
//!
//! The covered area is divided into a few cells, and is repainted from nothing but their mean
//! colours. So a face of any size is hidden equally well, at the same cost per pixel.

use std::f32::consts::SQRT_2;
use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use image::DynamicImage;
use serde::{Deserialize, Serialize};

use crate::compute::cpu::simd::rounded;
use crate::media::{Draft, Edit, Plane, samples_mut};
use crate::track::{gives_way, is_in_front};
use crate::types::{Detection, Rect, Size};

/// A blurred ellipse fades out over this share of its radius, outside the part that is solid.
const FADE: f32 = 0.15;
/// A cover includes every chroma sample that its box touches. Where a sample spans four pixels,
/// that is as if the box were up to this many pixels larger on each side.
const CHROMA_REACH: u32 = 2;

/// What takes a face's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Style {
    /// A smooth blur.
    Blur,
    /// Large squares.
    Pixelate,
    /// Plain black.
    Solid,
}

/// The outline of what is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// The box itself if it is at least twice as wide as it is high, like a number plate, and does
    /// not touch the image's top or bottom. Any other box gets an ellipse.
    Auto,
    /// An ellipse around the whole box.
    Ellipse,
    /// The box itself.
    Box,
}

/// The settings for hiding a face.
#[derive(Clone, Copy, Debug)]
pub struct Cover {
    pub style: Style,
    pub shape: Shape,
    /// The extra width to hide on each side of a box, as a share of its size.
    pub margin: f64,
}

/// The edit that hides the faces of one photo.
#[derive(Debug)]
pub struct Covers {
    pub cover: Cover,
    pub faces: Vec<Detection>,
}

/// The pixels to paint on. Each has `CHANNELS` samples of `BYTES` bytes. With two or four channels,
/// the last is alpha.
struct Canvas<'a, const CHANNELS: usize, const BYTES: usize> {
    pixels: &'a mut [[[u8; BYTES]; CHANNELS]],
    size: Size,
    /// The block of the image's pixels that one pixel of the canvas stands for.
    span: Size,
    /// The part of the first column's and the first row's span that lies outside the image.
    overhang: Size,
    black: f32,
}

/// A face's extent along one axis of a canvas.
struct Axis {
    centre: f32,
    /// The radius of the ellipse that is wholly hidden.
    radius: f32,
    /// The pixels that the cover may change.
    touched: Range<usize>,
    cells: usize,
}

/// The faces that stay visible near one that is hidden.
struct Spared {
    hidden: Rect,
    /// The box of each visible face, and whether it is surely in front of the hidden face.
    faces: Vec<(Rect, bool)>,
}

impl Edit for Covers {
    fn apply(&self, pixels: &mut DynamicImage) {
        let (Self { cover, faces }, channels) = (self, pixels.color().channel_count());
        let (size, span) = (Size::new(pixels.width(), pixels.height()), Size::new(1, 1));
        let (bytes, overhang) = (samples_mut(pixels), Size::default());
        let plane = Plane { bytes, size, bits: u8::BITS, span, overhang, black: 0 };
        match channels {
            1 => Canvas::<1, 1>::new(plane).cover(*cover, faces),
            2 => Canvas::<2, 1>::new(plane).cover(*cover, faces),
            3 => Canvas::<3, 1>::new(plane).cover(*cover, faces),
            _ => Canvas::<4, 1>::new(plane).cover(*cover, faces),
        }
    }

    fn apply_to_jpeg(&self, draft: &mut Draft) {
        for face in self.faces.iter().filter(|face| !face.keep) {
            draft.open(self.cover.reach(face.rect, draft.size()));
        }
        draft.planes().for_each(|plane| self.cover.apply_to_plane(plane, &self.faces));
    }
}

impl Cover {
    pub fn apply_to_plane(self, plane: Plane, faces: &[Detection]) {
        match plane.bits {
            ..=8 => Canvas::<1, 1>::new(plane).cover(self, faces),
            _ => Canvas::<1, 2>::new(plane).cover(self, faces),
        }
    }

    /// The area of the `image` that covering `face` may change, even in the coarsest chroma plane.
    fn reach(self, face: Rect, image: Size) -> Rect {
        let (cover, face) = (self.fitted_to(face, image.height), face.grown(CHROMA_REACH));
        let [across, down] =
            [(face.x, face.width, image.width), (face.y, face.height, image.height)]
                .map(|(start, length, limit)| cover.axis(start, length, 1.0, 1, limit).touched);
        Rect::new(across.start as i32, down.start as i32, across.len() as u32, down.len() as u32)
    }

    /// This cover with [`Shape::Auto`] resolved for `face`, in an image of this `height`.
    fn fitted_to(self, face: Rect, height: u32) -> Self {
        // A face that the top or the bottom edge cuts off can have the shape of a number plate.
        let is_whole = face.y > 0 && face.bottom() + 1 < height.into();
        let shape = match self.shape {
            Shape::Auto if is_whole && face.width / 2 >= face.height => Shape::Box,
            Shape::Auto => Shape::Ellipse,
            chosen => chosen,
        };
        Self { shape, ..self }
    }

    /// The number of cells along a face's longer side, which is too few to recognise the face by.
    fn cells_per_face(self) -> f32 {
        if self.style == Style::Pixelate { 4.0 } else { 2.7 }
    }

    fn fade(self) -> f32 {
        if self.style == Style::Blur && self.shape == Shape::Ellipse { FADE } else { 0.0 }
    }

    /// The cover of a box along one axis. `start`, `length` and the side of a `cell` are in the
    /// image's pixels. The canvas has `limit` pixels, each of which stands for `span` of those.
    fn axis(self, start: i32, length: u32, cell: f32, span: u32, limit: u32) -> Axis {
        let (half, span) = (length as f32 / 2.0, span as f32);
        let centre = (start as f32 + half) / span;
        // The ellipse goes through the box's corners, and includes any sample that they touch.
        let radius = match self.shape {
            Shape::Box => (half + (2.0 * half * self.margin as f32).round()) / span,
            _ => ((half + (span - 1.0) / 2.0) * SQRT_2 + 2.0 * half * self.margin as f32) / span,
        };
        let reach = radius * (1.0 + self.fade());
        let [first, end] = [(centre - reach).floor(), (centre + reach).ceil()]
            .map(|edge| (edge as usize).min(limit as usize));
        let cells =
            (((end - first) as f32 * span / cell).round() as usize).clamp(1, (end - first).max(1));
        Axis { centre, radius, touched: first..end, cells }
    }
}

impl<'a, const CHANNELS: usize, const BYTES: usize> Canvas<'a, CHANNELS, BYTES> {
    const HAS_ALPHA: bool = CHANNELS.is_multiple_of(2);

    fn new(Plane { bytes, size, span, overhang, black, .. }: Plane<'a>) -> Self {
        let pixels = bytes.as_chunks_mut().0.as_chunks_mut().0;
        Self { pixels, size, span, overhang, black: black.into() }
    }

    fn cover(mut self, cover: Cover, faces: &[Detection]) {
        let (kept, hidden): (Vec<&Detection>, Vec<_>) = faces.iter().partition(|face| face.keep);
        for hidden @ &Detection { rect: face, .. } in hidden {
            let cover = cover.fitted_to(face, self.size.height * self.span.height);
            let cell = (face.width.max(face.height) as f32 / cover.cells_per_face()).max(3.0);
            let left = face.x.saturating_add_unsigned(self.overhang.width);
            let top = face.y.saturating_add_unsigned(self.overhang.height);
            let across = cover.axis(left, face.width, cell, self.span.width, self.size.width);
            let down = cover.axis(top, face.height, cell, self.span.height, self.size.height);
            if !across.touched.is_empty() && !down.touched.is_empty() {
                let (x, y) = (across.touched.start, down.touched.start);
                let area = self.in_image(x, y, across.touched.len(), down.touched.len());
                self.paint(cover, &across, &down, &Spared::new(hidden, area, &kept));
            }
        }
    }

    /// The image's pixels that a rectangle of the canvas stands for.
    fn in_image(&self, x: usize, y: usize, columns: usize, rows: usize) -> Rect {
        let Size { width, height } = self.span;
        let x = (x as u32 * width) as i32 - self.overhang.width as i32;
        let y = (y as u32 * height) as i32 - self.overhang.height as i32;
        Rect::new(x, y, columns as u32 * width, rows as u32 * height)
    }

    fn paint(&mut self, cover: Cover, across: &Axis, down: &Axis, spared: &Spared) {
        let cells = match cover.style {
            Style::Solid => vec![self.opaque_black(); across.cells * down.cells],
            _ => self.cell_means(across, down),
        };
        let is_smooth = cover.style == Style::Blur;
        // Each row of cells is first stretched to the area's width.
        let spread = |cells: &[[f32; CHANNELS]]| -> Vec<_> {
            let taps = across.touched.clone().map(|x| across.taps(x, is_smooth));
            taps.map(|taps| mix(taps.map(|(cell, weight)| (cells[cell], weight)))).collect()
        };
        let rows: Vec<_> = cells.chunks(across.cells).map(spread).collect();
        let (fade, is_box) = (cover.fade(), cover.shape == Shape::Box);
        let squared = |axis: &Axis, at| if is_box { 0.0 } else { axis.squared_distance(at) };
        let x_squared: Vec<_> = across.touched.clone().map(|x| squared(across, x)).collect();

        for y in down.touched.clone() {
            let y_squared = squared(down, y);
            let taps = down.taps(y, is_smooth).map(|(row, weight)| (&rows[row][..], weight));
            let first = self.in_image(across.touched.start, y, 1, 1);
            let row = self.row(y, across);
            let is_spared = |&(x, _): &(usize, _)| {
                spared.contains(Rect { x: first.x + (x as u32 * first.width) as i32, ..first })
            };
            let near_others = if spared.faces.is_empty() { &[] } else { &*row };
            let kept: Vec<_> = near_others.iter().copied().enumerate().filter(is_spared).collect();
            dispatch!(Level::new(), _ => Self::paint_row(row, taps, &x_squared, y_squared, fade));
            kept.into_iter().for_each(|(x, pixel)| row[x] = pixel);
        }
    }

    /// Paints `row` with the weighted sum of the three rows in `taps`. A pixel's squared distance
    /// from the centre, in radii, is its entry in `x_squared` plus `y_squared`. The loop has no
    /// branch, so that it compiles to vector instructions.
    #[inline(always)]
    fn paint_row(
        row: &mut [[[u8; BYTES]; CHANNELS]],
        taps: [(&[[f32; CHANNELS]], f32); 3],
        x_squared: &[f32],
        y_squared: f32,
        fade: f32,
    ) {
        let ([(above, a), (level, b), (below, c)], per_fade) = (taps, 1.0 / fade);
        let levels = above.iter().zip(level).zip(below);
        for ((pixel, x_squared), ((&above, &level), &below)) in
            row.iter_mut().zip(x_squared).zip(levels)
        {
            let faded = (((x_squared + y_squared).sqrt() - 1.0) * per_fade).max(0.0);
            let kept = faded * faded * (3.0 - 2.0 * faded);
            let new = mix([(above, a), (level, b), (below, c)]);
            let new = Self::store(mix([(Self::load(*pixel), kept), (new, 1.0 - kept)]));
            *pixel = select_unpredictable(faded < 1.0, new, *pixel);
        }
    }

    fn opaque_black(&self) -> [f32; CHANNELS] {
        std::array::from_fn(|channel| if Self::is_alpha(channel) { 255.0 } else { self.black })
    }

    fn cell_means(&mut self, across: &Axis, down: &Axis) -> Vec<[f32; CHANNELS]> {
        let mut sums = vec![([0.0; CHANNELS], 0.0); across.cells * down.cells];
        for y in down.touched.clone() {
            let (row, sums) = (self.row(y, across), &mut sums[down.cell_of(y) * across.cells..]);
            for (cell, (sum, count)) in sums[..across.cells].iter_mut().enumerate() {
                let edge = |cell: usize| (cell * row.len()).div_ceil(across.cells);
                let pixels = &row[edge(cell)..edge(cell + 1)];
                let line = dispatch!(Level::new(), _ => Self::sum(pixels));
                sum.iter_mut().zip(line).for_each(|(sum, line)| *sum += f64::from(line));
                *count += pixels.len() as f64;
            }
        }
        sums.into_iter().map(|(sum, count)| sum.map(|total| (total / count) as f32)).collect()
    }

    /// Adds up the `pixels` in several partial sums, which keep a vector's lanes busy.
    #[inline(always)]
    fn sum(pixels: &[[[u8; BYTES]; CHANNELS]]) -> [f32; CHANNELS] {
        let add = |sum, pixel| mix([(sum, 1.0), (Self::load(pixel), 1.0)]);
        let (mut parts, (groups, rest)) = ([[0.0; CHANNELS]; 8], pixels.as_chunks::<8>());
        for group in groups {
            parts.iter_mut().zip(group).for_each(|(part, &pixel)| *part = add(*part, pixel));
        }
        rest.iter().copied().fold(mix(parts.map(|part| (part, 1.0))), add)
    }

    fn row(&mut self, y: usize, across: &Axis) -> &mut [[[u8; BYTES]; CHANNELS]] {
        &mut self.pixels[y * self.size.width as usize..][across.touched.clone()]
    }

    fn is_alpha(channel: usize) -> bool {
        Self::HAS_ALPHA && channel == CHANNELS - 1
    }

    /// A pixel's levels, premultiplied by alpha so that transparent colours never show.
    #[inline(always)]
    fn load(pixel: [[u8; BYTES]; CHANNELS]) -> [f32; CHANNELS] {
        let level = |channel: usize| {
            pixel[channel].iter().rfold(0, |high, &low| high << 8 | i32::from(low)) as f32
        };
        let opacity = if Self::HAS_ALPHA { level(CHANNELS - 1) / 255.0 } else { 1.0 };
        std::array::from_fn(|channel| {
            level(channel) * if Self::is_alpha(channel) { 1.0 } else { opacity }
        })
    }

    #[inline(always)]
    fn store(levels: [f32; CHANNELS]) -> [[u8; BYTES]; CHANNELS] {
        let gain = if Self::HAS_ALPHA { 255.0 / levels[CHANNELS - 1].max(0.01) } else { 1.0 };
        std::array::from_fn(|channel| {
            let level = levels[channel] * if Self::is_alpha(channel) { 1.0 } else { gain };
            let level = rounded(level.min(((1 << (8 * BYTES)) - 1) as f32));
            std::array::from_fn(|byte| (level >> (8 * byte)) as u8)
        })
    }
}

impl Spared {
    /// Collects the `kept` faces that reach into the `area` of a cover, and do not give way to it.
    fn new(hidden: &Detection, area: Rect, kept: &[&Detection]) -> Self {
        let near = kept
            .iter()
            .filter(|face| face.rect.intersection(area).is_some() && !gives_way(face, hidden));
        Self {
            hidden: hidden.rect,
            faces: near.map(|face| (face.rect, is_in_front(face, hidden))).collect(),
        }
    }

    /// Whether these `pixels` are to stay as they are. Within the hidden face's own box, only the
    /// oval of a face in front is spared. The hidden face may show through the corners of the front
    /// face's box.
    #[inline]
    fn contains(&self, pixels: Rect) -> bool {
        let is_in_oval = |face: Rect| {
            let offset = |at: i32, start: i32, side: u32| {
                (2.0 * (f64::from(at) - f64::from(start)) + 1.0) / f64::from(side) - 1.0
            };
            let (x, y) =
                (offset(pixels.x, face.x, face.width), offset(pixels.y, face.y, face.height));
            x * x + y * y <= 1.0
        };
        self.faces.iter().any(|&(face, is_in_front)| {
            face.intersection(pixels).is_some()
                && (self.hidden.intersection(pixels).is_none() || (is_in_front && is_in_oval(face)))
        })
    }
}

impl Axis {
    fn cell_of(&self, at: usize) -> usize {
        (at - self.touched.start) * self.cells / self.touched.len()
    }

    /// The three cells that a pixel is painted from, with their weights. The weights are those of a
    /// quadratic B-spline if `is_smooth`. Otherwise only the pixel's own cell counts.
    fn taps(&self, at: usize, is_smooth: bool) -> [(usize, f32); 3] {
        let cell = self.cell_of(at);
        let inside = ((at - self.touched.start) as f32 + 0.5) * self.cells as f32
            / self.touched.len() as f32
            - cell as f32;
        let [before, after] =
            [1.0 - inside, inside].map(|part| if is_smooth { part * part / 2.0 } else { 0.0 });
        [
            (cell.saturating_sub(1), before),
            (cell, 1.0 - before - after),
            ((cell + 1).min(self.cells - 1), after),
        ]
    }

    /// The square of a pixel's distance from the centre, in radii.
    fn squared_distance(&self, at: usize) -> f32 {
        let distance = (at as f32 + 0.5 - self.centre) / self.radius;
        distance * distance
    }
}

/// The weighted sum of some pixels' levels.
#[inline(always)]
fn mix<const CHANNELS: usize, const N: usize>(
    parts: [([f32; CHANNELS], f32); N],
) -> [f32; CHANNELS] {
    std::array::from_fn(|channel| {
        parts.iter().map(|(levels, weight)| levels[channel] * weight).sum()
    })
}
