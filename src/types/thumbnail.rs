//! A few patches of colour that tell whether two frames show the same scene, or the same head.

use std::array::from_fn;

use super::{Image, Rect};

/// A patch's colour is the mean of a square grid of samples, with this many along each side.
const SAMPLES_PER_SIDE: usize = 4;
/// A row or a column with no level above this is a black bar, as beside a phone's upright video.
const BLACK: u8 = 24;
/// However wide the black bars are, at least this share of a thumbnail counts as picture.
const LEAST_PICTURE_SHARE: f64 = 0.4;
/// A blend may differ from the midpoint of its two ends by this share of their difference.
const BLEND_ERROR: f64 = 0.2;

/// An area of an image as `N` by `N` patches of colour. Their levels are scaled square roots of the
/// pixels' values, so that a change counts as much in a dark scene as in a bright one.
#[derive(Clone, Debug)]
pub struct Thumbnail<const N: usize>([[[u8; 3]; N]; N]);

impl<const N: usize> Thumbnail<N> {
    /// Samples `area` of `image`. Any part beyond the image takes the colour of its edge.
    pub fn new(image: Image, area: Rect) -> Self {
        let sample = |start: i32, length: u32, limit: u32, index: usize| {
            let part = (index as f64 + 0.5) / (N * SAMPLES_PER_SIDE) as f64;
            ((f64::from(start) + part * f64::from(length)) as u32).min(limit - 1)
        };
        let patch = |column: usize, row: usize| {
            let mut sums = [0.0; 3];
            for index in 0..SAMPLES_PER_SIDE * SAMPLES_PER_SIDE {
                let (across, down) = (
                    column * SAMPLES_PER_SIDE + index % SAMPLES_PER_SIDE,
                    row * SAMPLES_PER_SIDE + index / SAMPLES_PER_SIDE,
                );
                let x = sample(area.x, area.width, image.size().width, across);
                let y = sample(area.y, area.height, image.size().height, down);
                let pixel = image.rgb_at(x, y);
                sums = from_fn(|colour| sums[colour] + f32::from(pixel[colour]));
            }
            sums.map(|sum| {
                (16.0 * (sum / (SAMPLES_PER_SIDE * SAMPLES_PER_SIDE) as f32).sqrt()) as u8
            })
        };
        Self(from_fn(|row| from_fn(|column| patch(column, row))))
    }

    /// The share of the picture that is not in `other` too, either at the same place or one patch
    /// away. Levels may differ by up to `tolerance`.
    pub fn change(&self, other: &Self, tolerance: u8) -> f64 {
        let is_lit = |column: usize, row: usize| {
            [self, other]
                .iter()
                .flat_map(|thumbnail| thumbnail.0[row][column])
                .any(|level| level > BLACK)
        };
        let columns = (0..N).filter(|&column| (0..N).any(|row| is_lit(column, row))).count();
        let rows = (0..N).filter(|&row| (0..N).any(|column| is_lit(column, row))).count();
        let has_changed = |index: &usize| {
            let at = (index % N, index / N);
            !self.has_patch_like(other, at, tolerance) || !other.has_patch_like(self, at, tolerance)
        };
        let picture = ((columns * rows) as f64).max(LEAST_PICTURE_SHARE * (N * N) as f64);
        (0..N * N).filter(has_changed).count() as f64 / picture
    }

    /// Whether each patch is about halfway between those of `first` and `last`. That holds in the
    /// middle of a dissolve, but not where things move.
    pub fn is_blend_of(&self, first: &Self, last: &Self) -> bool {
        let (mut error, mut span) = (0, 0);
        for ((own, first), last) in
            self.squared_levels().zip(first.squared_levels()).zip(last.squared_levels())
        {
            (error, span) =
                (error + own.abs_diff(first.midpoint(last)), span + first.abs_diff(last));
        }
        f64::from(error) < BLEND_ERROR * f64::from(span)
    }

    /// The squares of the levels, which are proportional to the image's own values.
    fn squared_levels(&self) -> impl Iterator<Item = u32> {
        self.0.as_flattened().as_flattened().iter().map(|&level| u32::from(level).pow(2))
    }

    /// Whether the patch of `other` at this place could be a blend of this thumbnail's patches
    /// around the same place.
    fn has_patch_like(&self, other: &Self, (column, row): (usize, usize), tolerance: u8) -> bool {
        let around = |at: usize| at.saturating_sub(1)..N.min(at + 2);
        let near = self.0[around(row)].iter().flat_map(|patches| &patches[around(column)]);
        (0..3).all(|colour| {
            let (level, mut near) = (other.0[row][column][colour], near.clone());
            near.clone().any(|patch| patch[colour].saturating_sub(tolerance) <= level)
                && near.any(|patch| patch[colour].saturating_add(tolerance) >= level)
        })
    }
}

#[cfg(test)]
impl<const N: usize> Thumbnail<N> {
    pub fn flat(level: u8) -> Self {
        Self([[[level; 3]; N]; N])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thumbnail(level: impl Fn(u32) -> u32) -> Thumbnail<16> {
        let row = Vec::from_iter((0..640).map(|x| level(x) as u8));
        let image = Image::grey(640, 1, &row).unwrap();
        Thumbnail::new(image, Rect::covering(image.size()))
    }

    #[test]
    fn motion_is_little_change_and_a_new_object_is_as_much_as_its_area() {
        let scene = thumbnail(|x| x / 3);
        // A pan changes only the column at the edge.
        assert_eq!(scene.change(&thumbnail(|x| x.saturating_sub(20) / 3), 5), 1.0 / 16.0);
        let with_object = thumbnail(|x| if (200..360).contains(&x) { 255 } else { x / 3 });
        assert_eq!(scene.change(&with_object, 5), 0.25);
    }

    #[test]
    fn the_middle_of_a_dissolve_is_a_blend_and_that_of_a_pan_is_not() {
        let stripes = |shift: u32| move |x: u32| (x + shift) / 80 % 3 * 100;
        let (first, last) = (thumbnail(stripes(0)), thumbnail(stripes(160)));
        assert!(thumbnail(|x| stripes(0)(x).midpoint(stripes(160)(x))).is_blend_of(&first, &last));
        assert!(!thumbnail(stripes(80)).is_blend_of(&first, &last));
    }

    #[test]
    fn another_scene_differs_even_in_the_dark_or_between_bars() {
        assert!(thumbnail(|x| x / 80).change(&thumbnail(|x| 8 - x / 80), 5) > 0.5);
        let between_bars =
            |level| thumbnail(move |x| if (200..440).contains(&x) { level } else { 0 });
        assert!(between_bars(90).change(&between_bars(200), 5) > 0.5);
    }
}
