//! A cheap search for anything that may be a face, and then closer looks at what is in doubt.
//!
//! A face still looks like one when it is enlarged, moved or mirrored, and a chance pattern seldom
//! does. The numbers here were chosen on the photos of `docs/accuracy.md`.

use std::cmp::Reverse;
use std::sync::Arc;

use super::backend::Scanner;
use super::passes::Pass;
use super::plan::Plan;
use super::sheet::Sheet;
use super::vote::{Candidate, Merging, Shape, candidates, least_logit, merge};
use crate::models::common::view::View;
use crate::types::{Result, Settings, Size};

/// The least score of a face at an unexpected angle, which is any but the photo's own. Such faces
/// are rare.
const UNEXPECTED_ANGLE_SCORE: f64 = 0.75;
/// A face with at least this score counts towards deciding which way up the photo is.
const CLEAR_SCORE: f64 = 0.67;

/// The score that a small candidate needs in a pass to get closer looks.
const LOOK_SCORE_IF_SMALL: f64 = 0.05;
/// The score that a larger candidate needs to get closer looks.
const LOOK_SCORE_IF_LARGER: f64 = 0.2;
/// The score that a candidate at an unexpected angle needs to get closer looks.
const LOOK_SCORE_IF_UNEXPECTED: f64 = 0.35;
/// If a candidate's two best passes average at least this, it needs no look.
const SURE_SCORE: f64 = 0.75;
/// A lower score counts as 0, except that it can still earn a small face its looks.
const WEAK_SCORE: f64 = 0.1;
/// A face in a look is taken for the candidate's if their intersection over union is above this.
const SAME_FACE_OVERLAP: f64 = 0.3;

/// The looks of one round may have at most this many pixels for each pixel of the image.
const LOOK_PIXELS: usize = 6;
/// For the budget of looks, a smaller image counts as having this many pixels.
const LEAST_AREA: usize = 1 << 20;

/// The halved copies cannot show a face under this size, so a third look stands in for them.
const SMALL_FACE: f64 = 22.0;
/// From this size on, a candidate gets the large looks, and is kept even without any.
const LARGE_FACE: f64 = 64.0;
/// The crops' sides are chosen so that they fill the rows of a sheet.
const SMALL_LOOKS: &[Look] = &[look(25.0, 46, true), look(20.0, 46, false), look(34.0, 64, false)];
const MEDIUM_LOOKS: &[Look] = &[look(42.0, 73, true), look(60.0, 102, false)];
const LARGE_LOOKS: &[Look] = &[look(60.0, 102, false), look(82.0, 128, true)];

/// One way to show a candidate to the network again.
struct Look {
    /// The size in pixels that the face is scaled to.
    face_size: f64,
    /// The side of the crop around the face.
    side: u32,
    is_mirrored: bool,
}

const fn look(face_size: f64, side: u32, is_mirrored: bool) -> Look {
    Look { face_size, side, is_mirrored }
}

/// Which passes a scan makes. The default is the first round.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Round {
    /// The rotation that the photo has proved to have, or `None` in the first round.
    rotation: Option<usize>,
    /// Whether the round searches only the doubled copy, for the small faces of a crowd.
    is_doubled: bool,
}

impl Round {
    /// Chooses the round's passes. The finest copy is three quarters of the work, so it is not
    /// searched at unexpected angles, and is mirrored only if the settings ask for that. At
    /// unexpected angles only the coarsest copy is mirrored, which gives a second pass to a face in
    /// an image that has no other copy.
    pub fn passes(self, image: Size, settings: &Settings) -> Result<Vec<Pass>> {
        let asked = asked_rotations(image, settings)?;
        let rotations = [&settings.rotations[..], &[90.0, 180.0, 270.0]].concat();
        let double = settings.double || self.is_doubled;
        let all = Settings { mirror: true, double, rotations, ..settings.clone() };
        let mut passes = Pass::all(image, &all)?;
        let [finest, coarsest] = [passes.first(), passes.last()].map(|pass| Some(pass?.scale));
        passes.retain(|&Pass { scale, rotation, is_mirrored, .. }| {
            let is_coarsest = Some(scale) == coarsest;
            let is_finest = Some(scale) == finest && !is_coarsest;
            match self.expects(rotation, asked) {
                true if self.is_doubled => is_finest,
                true => !is_finest || !is_mirrored || settings.mirror,
                false => self == Self::default() && !is_finest && (!is_mirrored || is_coarsest),
            }
        });
        Ok(passes)
    }

    /// Whether faces are expected at this rotation.
    fn expects(self, rotation: usize, asked: usize) -> bool {
        self.rotation.map_or(rotation < asked, |own| rotation == own)
    }
}

/// The number of rotations that the settings ask for, including upright. These have the lowest
/// indices among the passes' rotations.
fn asked_rotations(image: Size, settings: &Settings) -> Result<usize> {
    Ok(View::turned(image, &settings.rotations)?.len())
}

/// The search of one image.
pub struct SecondLook<'a> {
    pub scanner: &'a mut dyn Scanner,
    /// Lays out the passes of a round.
    pub plan: &'a dyn Fn(Round) -> Result<Arc<Plan>>,
    pub image: Size,
}

impl SecondLook<'_> {
    /// Finds the faces, including many whose score is too low to be reported.
    pub fn faces(&mut self, settings: &Settings) -> Result<Vec<Candidate>> {
        let asked = asked_rotations(self.image, settings)?;
        let found = self.search(Round::default(), asked)?;
        let turned = likelier_than_upright(&found);
        let (mut faces, mut unexpected): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|face| face.rotation < asked);
        // Upside down, a person's head and chest can pass for one large face.
        let is_body = |unexpected: &Candidate| {
            faces
                .iter()
                .any(|face| face.score > unexpected.score && face.shape.lies_in(&unexpected.shape))
        };
        unexpected.retain(|face| face.score >= UNEXPECTED_ANGLE_SCORE && !is_body(face));
        faces.extend(unexpected);
        for rotation in turned.into_iter().filter(|&rotation| rotation >= asked) {
            let round = Round { rotation: Some(rotation), is_doubled: false };
            faces.extend(self.search(round, asked)?);
        }
        Ok(merge(faces, Merging::DISTINCT))
    }

    /// Finds the candidates of a round, and scores them with the help of looks.
    fn search(&mut self, round: Round, asked: usize) -> Result<Vec<Candidate>> {
        let plan = (self.plan)(round)?;
        let mut cells = candidates(self.scanner, &plan, LOOK_SCORE_IF_SMALL)?;
        cells.retain(|cell| cell.score >= WEAK_SCORE || is_small(cell));
        // Each angle keeps its own candidates, since only a look can tell which is right.
        cells.sort_unstable_by_key(|cell| cell.rotation);
        let mut examinations = Vec::new();
        for cells in cells.chunk_by(|a, b| a.rotation == b.rotation) {
            let is_expected = round.expects(cells[0].rotation, asked);
            let merged = merge(cells.to_vec(), Merging::CANDIDATES);
            examinations.extend(
                merged
                    .into_iter()
                    .filter_map(|face| Some(Examination::new(face, looks(&face, is_expected)?))),
            );
        }

        let mut budget = LOOK_PIXELS * self.image.area().max(LEAST_AREA);
        let likely =
            examinations.iter().filter(|examination| examination.candidate.score >= WEAK_SCORE);
        if likely.map(Examination::pixels).sum::<usize>() > budget {
            // Searching a doubled copy of a crowd is less work than looking at each small face.
            examinations.retain(|Examination { candidate, .. }| {
                !is_small(candidate) || !round.expects(candidate.rotation, asked)
            });
            let doubled = (self.plan)(Round { is_doubled: true, ..round })?;
            let mut crowd = merge(candidates(self.scanner, &doubled, WEAK_SCORE)?, Merging::PLAIN);
            crowd.retain(|face| face.shape.size() < LARGE_FACE);
            examinations.extend(crowd.into_iter().map(|face| Examination::new(face, &[])));
            // The doubled copy has taken most of the time that looks would have had.
            budget /= 4;
        }
        examinations.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
        examinations.retain_mut(|examination| match budget.checked_sub(examination.pixels()) {
            Some(left) => {
                budget = left;
                true
            }
            // The budget is spent, so a large face is judged by its passes alone. A smaller one is
            // dropped: it is either very weak, or in a crowd whose doubled copy has been searched.
            None => {
                examination.looks = &[];
                examination.candidate.shape.size() >= LARGE_FACE
            }
        });
        self.look_at(&mut examinations, &plan)?;
        Ok(examinations
            .into_iter()
            .map(|examination| examination.into_scored(self.image))
            .collect())
    }

    /// Takes the looks that `examinations` need. Any candidate that needs looks must have come from
    /// `plan`.
    fn look_at(&mut self, examinations: &mut [Examination], plan: &Plan) -> Result<()> {
        let mut crops = Vec::new();
        for (index, examination) in examinations.iter().enumerate() {
            crops.extend(examination.crops(plan).map(|crop| (index, crop)));
        }
        crops.sort_by_key(|(_, crop)| Reverse(crop.view.size.height));
        let mut rest = &crops[..];
        while !rest.is_empty() {
            let sheet = Sheet::new(rest.iter().map(|&(_, crop)| crop));
            let taken = rest.split_off(..sheet.crops.len()).expect("the sheet took these crops");
            for (&(index, _), cells) in taken.iter().zip(self.scan_crops(&sheet)?) {
                examinations[index].add_look(cells);
            }
        }
        Ok(())
    }

    /// What the network sees in each crop, in the image's pixels.
    fn scan_crops(&mut self, sheet: &Sheet) -> Result<Vec<Vec<Candidate>>> {
        let mut by_crop = vec![Vec::new(); sheet.crops.len()];
        let hits = self.scanner.scan_sheet(sheet, least_logit(WEAK_SCORE))?;
        for cell in hits.iter().filter_map(|hit| Candidate::new(hit, &sheet.plan, WEAK_SCORE)) {
            let Some(index) = sheet.crop_at(cell.shape.centre) else { continue };
            let crop = &sheet.crops[index];
            let shape =
                cell.shape.in_image(&crop.pass, [crop.place.x, crop.place.y].map(f64::from));
            by_crop[index].push(Candidate { shape, ..cell });
        }
        Ok(by_crop)
    }
}

fn is_small(candidate: &Candidate) -> bool {
    candidate.shape.size() < SMALL_FACE
}

/// The looks that a candidate needs, or `None` if it is too weak for any. A candidate at an
/// unexpected angle always needs looks.
fn looks(candidate: &Candidate, is_expected: bool) -> Option<&'static [Look]> {
    let (looks, least) = match candidate.shape.size() {
        _ if is_expected && candidate.mean_of_two() >= SURE_SCORE => return Some(&[]),
        ..SMALL_FACE => (SMALL_LOOKS, LOOK_SCORE_IF_SMALL),
        ..LARGE_FACE => (MEDIUM_LOOKS, LOOK_SCORE_IF_LARGER),
        _ => (LARGE_LOOKS, LOOK_SCORE_IF_LARGER),
    };
    (candidate.score >= if is_expected { least } else { LOOK_SCORE_IF_UNEXPECTED }).then_some(looks)
}

/// The rotations at which the scores of clear faces add up to more than they do upright. Each face
/// counts only at the rotation where it scores best.
fn likelier_than_upright(faces: &[Candidate]) -> Vec<usize> {
    let clear = faces.iter().filter(|face| face.score >= CLEAR_SCORE);
    let mut weights = vec![0.0];
    for face in merge(clear.copied().collect(), Merging::PLAIN) {
        weights.resize(weights.len().max(face.rotation + 1), 0.0);
        weights[face.rotation] += face.score;
    }
    (0..weights.len()).filter(|&rotation| weights[rotation] > weights[0]).collect()
}

/// A candidate, with the looks that it needs and what they have seen.
struct Examination {
    candidate: Candidate,
    looks: &'static [Look],
    /// The score and the shape in the candidate's best pass, and then in each look so far.
    seen: Vec<(f64, Shape)>,
}

impl Examination {
    fn new(candidate: Candidate, looks: &'static [Look]) -> Self {
        Self { candidate, looks, seen: vec![(candidate.score, candidate.shape)] }
    }

    /// The number of pixels in the crops of all the looks.
    fn pixels(&self) -> usize {
        self.looks.iter().map(|look| look.side.pow(2) as usize).sum()
    }

    fn crops(&self, plan: &Plan) -> impl Iterator<Item = Pass> {
        let Candidate { pass, shape, .. } = self.candidate;
        self.looks.iter().map(move |look| {
            let step = shape.size() / look.face_size;
            let crop = plan.passes[pass].crop(shape.centre, step, look.side, plan.halvings());
            if look.is_mirrored { crop.mirrored() } else { crop }
        })
    }

    fn add_look(&mut self, mut cells: Vec<Candidate>) {
        let own = self.candidate.shape;
        cells.retain(|cell| cell.shape.overlap(&own) > SAME_FACE_OVERLAP);
        let best = merge(cells, Merging::CANDIDATES).into_iter().next();
        self.seen.push(best.map_or((0.0, own), |best| (best.score, best.shape)));
    }

    /// Scores the candidate by the mean of the first four of these: its best pass, its looks, and
    /// its second best pass.
    ///
    /// A hard face shows in only some of those, so its mean is low. A square root lifts the mean to
    /// the scale of one pass, which users' thresholds are on. The lift fades as a box comes to fill
    /// the picture, since a false box would then spoil the whole picture.
    fn into_scored(self, image: Size) -> Candidate {
        let Self { candidate, seen, .. } = self;
        let scores = seen.iter().map(|&(score, _)| score).chain([candidate.runner_up]).take(4);
        let mean = scores.clone().sum::<f64>() / scores.count() as f64;
        let shape = Shape::mean(seen.iter().map(|(score, shape)| (*score, shape)));
        let share = (shape.area() / image.area() as f64).min(1.0);
        Candidate { score: libm::pow(mean, (1.0 + share * share) / 2.0), shape, ..candidate }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::common::region::Region;
    use crate::models::yunet::backend::Hit;

    /// A scanner that sees a doubtful face in every cell of the finest level, and counts the pixels
    /// that it scans.
    struct FacesEverywhere {
        face: f32,
        pixels: usize,
    }

    impl Scanner for FacesEverywhere {
        fn scan(&mut self, plan: &Arc<Plan>, _: f32) -> Result<Vec<Hit>> {
            let (mut hits, mut outputs) = (Vec::new(), [0.0; _]);
            outputs[4..6].fill((self.face / 8.0).ln());
            for (tile, area) in (0..).zip(plan.tiles.iter().map(|tile| tile.area)) {
                self.pixels += area.area();
                let row =
                    |y| (0..area.width / 8).map(move |x| Hit { tile, level: 0, x, y, outputs });
                hits.extend((0..area.height / 8).flat_map(row));
            }
            Ok(hits)
        }

        fn scan_sheet(&mut self, sheet: &Sheet, _: f32) -> Result<Vec<Hit>> {
            self.pixels += sheet.size.area();
            Ok(Vec::new())
        }
    }

    #[test]
    fn the_work_is_bounded_however_many_candidates_there_are() {
        let (image, settings) = (Size::new(1024, 1024), Settings::default());
        let plan = &|round: Round| {
            Ok(Plan::of(round.passes(image, &settings)?, Region::whole(image), usize::MAX).into())
        };
        for face in [10.0, 30.0, 80.0] {
            let scanner = &mut FacesEverywhere { face, pixels: 0 };
            SecondLook { scanner, plan, image }.faces(&settings).unwrap();
            let times_the_image = scanner.pixels / image.area();
            assert!((10..13).contains(&times_the_image), "{times_the_image} for {face}");
        }
    }
}
