//! From the boxes in timed frames to what is covered in each, also where a face was missed.
//! Nothing here knows of files or pixels.

use crate::types::Rect;

/// A box in the next frame with this share of the two boxes' union is the same face.
const SAME_FACE_OVERLAP: f64 = 0.5;
/// Across a gap, a face may move by up to this many times its size.
const MAX_TRAVEL: f64 = 3.0;
/// How long browsers show a frame that states no duration, in microseconds.
const UNTIMED_FRAME: i64 = 100_000;

/// The faces that were found in one frame.
pub struct Sighting {
    pub seconds: f64,
    pub faces: Vec<Rect>,
}

/// What to cover in each frame: its own faces, and those that vanished or will appear within `hold`
/// seconds. Across a gap of up to twice that, a face's path is covered too.
pub fn held(frames: &[Sighting], hold: f64) -> Vec<Vec<Rect>> {
    let (times, hold) = (rising_times(frames), (hold * 1e6).round() as i64);
    let lost_in = |frame: usize, neighbour: usize| -> Vec<_> {
        let others = frames.get(neighbour).map_or(&[][..], |other| &other.faces);
        let is_lost = |&face: &Rect| !others.iter().any(|&other| is_same_face(face, other));
        frames[frame].faces.iter().copied().filter(is_lost).collect()
    };
    let changes = |frame: usize| (lost_in(frame, frame.wrapping_sub(1)), lost_in(frame, frame + 1));
    let (appearing, vanishing): (Vec<_>, Vec<_>) = (0..frames.len()).map(changes).unzip();
    // From the end of one frame to the start of a later one.
    let pause = |earlier: usize, later: usize| times[later] - times[earlier + 1];

    let mut covered: Vec<_> = frames.iter().map(|frame| frame.faces.clone()).collect();
    for frame in 0..frames.len() {
        for earlier in (0..frame).rev().take_while(|&earlier| pause(earlier, frame) < hold) {
            covered[earlier].extend(&appearing[frame]);
            covered[frame].extend(&vanishing[earlier]);
        }
        for &face in &vanishing[frame] {
            let mut soon =
                (frame + 2..frames.len()).take_while(|&end| pause(frame, end) <= 2 * hold);
            let found = soon.find_map(|later| Some((later, nearest(face, &appearing[later])?)));
            let Some((later, again)) = found else { continue };
            for between in frame + 1..later {
                let part =
                    (times[between] - times[frame]) as f64 / (times[later] - times[frame]) as f64;
                covered[between].push(on_the_way(face, again, part));
            }
        }
    }
    covered
}

/// The time of each frame in microseconds, made to rise where the stated ones do not.
fn rising_times(frames: &[Sighting]) -> Vec<i64> {
    let stated = |frame: &Sighting| (frame.seconds * 1e6).round() as i64;
    let steps = frames.windows(2).map(|pair| stated(&pair[1]) - stated(&pair[0]));
    let steps =
        [0].into_iter().chain(steps.map(|step| if step > 0 { step } else { UNTIMED_FRAME }));
    let elapsed = |time: &mut i64, step| {
        *time += step;
        Some(*time)
    };
    steps.scan(0, elapsed).collect()
}

pub fn is_same_face(a: Rect, b: Rect) -> bool {
    let shared = a.intersection(b).map_or(0, Rect::area);
    shared as f64 >= SAME_FACE_OVERLAP * (a.area() + b.area() - shared) as f64
}

fn nearest(face: Rect, others: &[Rect]) -> Option<Rect> {
    let distance = |other: &Rect| {
        let ((x, y), (other_x, other_y)) = (face.centre(), other.centre());
        x.abs_diff(other_x).max(y.abs_diff(other_y))
    };
    let reach = MAX_TRAVEL * f64::from(face.width.max(face.height));
    others.iter().copied().min_by_key(distance).filter(|other| distance(other) as f64 <= reach)
}

fn on_the_way(from: Rect, to: Rect, part: f64) -> Rect {
    let between = |from: f64, to: f64| (from + (to - from) * part).round();
    let [x, y] = [(from.x, to.x), (from.y, to.y)].map(|(a, b)| between(a.into(), b.into()) as i32);
    let sides = [(from.width, to.width), (from.height, to.height)];
    let [width, height] = sides.map(|(a, b)| between(a.into(), b.into()) as u32);
    Rect::new(x, y, width, height)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The left edges of what is covered in each of 30 frames, at 25 a second.
    fn lefts(seen: &[(usize, i32)], hold: f64) -> Vec<Vec<i32>> {
        let empty = |frame| Sighting { seconds: f64::from(frame) / 25.0, faces: Vec::new() };
        let mut frames: Vec<Sighting> = (0..30).map(empty).collect();
        seen.iter().for_each(|&(frame, x)| frames[frame].faces.push(Rect::new(x, 0, 40, 40)));
        let covered = held(&frames, hold);
        covered.iter().map(|faces| faces.iter().map(|face| face.x).collect()).collect()
    }

    #[test]
    fn a_face_is_held_for_so_long_before_and_after() {
        for (hold, expected) in [(0.2, 5..=16), (0.001, 9..=12), (0.0, 10..=11)] {
            let covered = lefts(&[(10, 0), (11, 2)], hold);
            let is_right =
                |frame: usize| covered[frame].len() == usize::from(expected.contains(&frame));
            assert!((0..30).all(is_right), "{hold}");
        }
    }

    #[test]
    fn its_path_is_covered_across_a_gap() {
        let covered = lefts(&[(10, 0), (14, 100)], 0.2);
        assert!([25, 50, 75].iter().zip(&covered[11..]).all(|(x, lefts)| lefts.contains(x)));
        assert!(lefts(&[(2, 0), (14, 100)], 0.2)[8].is_empty());
    }

    #[test]
    fn one_face_does_not_stand_in_for_another() {
        assert_eq!(lefts(&[(10, 0), (10, 500), (11, 500)], 0.04)[11], [500, 0]);
    }
}
