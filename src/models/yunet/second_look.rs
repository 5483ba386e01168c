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
use super::vote::{Candidate, Merging, Shape, least_logit, merge};
use crate::models::common::view::View;
use crate::types::{Result, Settings, Size};

/// The default `min_score`.
pub const USUAL_SCORE: f64 = 0.55;
/// A face at another angle than the photo's is rare, and must score this.
const ODD_ANGLE_SCORE: f64 = 0.75;
/// A face that scores this counts towards which way up the photo is.
const CLEAR_SCORE: f64 = 0.67;

/// What a pass must score for a closer look, at the photo's own angle and at the others.
const LEAST_CANDIDATE: f64 = 0.15;
const LEAST_AT_ODD_ANGLE: f64 = 0.3;
/// If the two best passes average this, no look is needed.
const SURE: f64 = 0.75;
/// A look that finds nothing better scores 0.
const LEAST_IN_LOOK: f64 = 0.1;
/// What a look finds is the candidate's face if their intersection over union is above this.
const SAME_FACE: f64 = 0.3;

/// The looks of one search have at most this many pixels for each of the image's, which is what
/// a doubled copy and its mirror image would take. A smaller image counts as one of this area.
const LOOK_PIXELS: usize = 8;
const LEAST_AREA: usize = 1 << 16;

/// One way to show a candidate to the network again.
struct Look {
    /// The size that the face is scaled to, and the side of the crop around it.
    face: f64,
    side: u32,
    is_mirrored: bool,
}

/// The halved copies cannot show a face under this size, so a third look replaces a second pass.
const SMALL_FACE: f64 = 22.0;
const LARGE_FACE: f64 = 64.0;
const SMALL_LOOKS: &[Look] = &[look(26.0, 48, true), look(20.0, 48, false), look(34.0, 64, false)];
const MEDIUM_LOOKS: &[Look] = &[look(44.0, 80, true), look(64.0, 112, false)];
const LARGE_LOOKS: &[Look] = &[look(64.0, 112, false), look(90.0, 144, true)];

const fn look(face: f64, side: u32, is_mirrored: bool) -> Look {
    Look { face, side, is_mirrored }
}

/// A candidate, and what the looks have made of it.
struct Case {
    candidate: Candidate,
    /// From its best pass or two, and from each look.
    scores: Vec<f64>,
    /// Where the passes and the looks put it, each with its score.
    shapes: Vec<(f64, Shape)>,
}

/// The passes to start with, or else those for a photo that proves to have this `rotation`.
///
/// The finest copy is three quarters of the work, so it is not mirrored unless the settings ask for
/// that, and is turned only by the angles that the photo is known or said to have.
pub fn passes(image: Size, settings: &Settings, rotation: Option<usize>) -> Result<Vec<Pass>> {
    let asked = asked_rotations(image, settings)?;
    let rotations = [&settings.rotations[..], &[90.0, 180.0, 270.0]].concat();
    let mut passes = Pass::all(image, &Settings { mirror: true, rotations, ..settings.clone() })?;
    let finest = passes.first().map(|pass| pass.scale);
    let finest = finest.filter(|&scale| passes.iter().any(|pass| pass.scale != scale));
    passes.retain(|pass| {
        let is_halved = Some(pass.scale) != finest;
        let is_in_full = is_halved || !pass.is_mirrored || settings.mirror;
        match rotation {
            Some(rotation) => pass.rotation == rotation && is_in_full,
            None if pass.rotation < asked => is_in_full,
            None => is_halved && !pass.is_mirrored,
        }
    });
    Ok(passes)
}

/// The number of rotations, upright included, that the settings ask for. Passes number them first.
fn asked_rotations(image: Size, settings: &Settings) -> Result<usize> {
    Ok(View::turned(image, &settings.rotations)?.len())
}

/// The search of one image.
pub struct SecondLook<'a> {
    pub scanner: &'a mut dyn Scanner,
    pub image: Size,
    pub min_score: f64,
}

impl SecondLook<'_> {
    /// The faces, at any score. `plan` lays out the [`passes`] for a rotation.
    pub fn faces(
        &mut self,
        settings: &Settings,
        plan: impl Fn(Option<usize>) -> Result<Arc<Plan>>,
    ) -> Result<Vec<Candidate>> {
        let asked = asked_rotations(self.image, settings)?;
        let mut faces = self.search(&plan(None)?, |rotation| rotation < asked)?;
        let mut turned = likelier_than_upright(&faces);
        turned.retain(|&rotation| rotation >= asked);
        faces.retain(|face| face.rotation < asked || face.score >= ODD_ANGLE_SCORE);
        for rotation in turned {
            faces.extend(self.search(&plan(Some(rotation))?, |_| true)?);
        }
        Ok(merge(faces, Merging::DISTINCT))
    }

    /// The candidates of `plan`, scored with the help of looks.
    fn search(
        &mut self,
        plan: &Arc<Plan>,
        is_expected: impl Fn(usize) -> bool,
    ) -> Result<Vec<Candidate>> {
        if plan.tiles.is_empty() {
            return Ok(Vec::new());
        }
        let least = self.min_score.min(LEAST_CANDIDATE);
        let hits = self.scanner.scan(plan, least_logit(least))?;
        let mut cells: Vec<_> = hits.iter().filter_map(|hit| Candidate::new(hit, plan)).collect();
        cells.retain(|cell| {
            cell.score >= if is_expected(cell.rotation) { least } else { LEAST_AT_ODD_ANGLE }
        });
        // Each angle keeps its own candidates, since only a look can tell which is right.
        cells.sort_unstable_by_key(|cell| cell.rotation);
        let by_rotation = cells.chunk_by(|a, b| a.rotation == b.rotation);
        let candidates = by_rotation.flat_map(|cells| merge(cells.to_vec(), Merging::CANDIDATES));
        let mut cases: Vec<_> = candidates.map(Case::new).collect();

        let looks = choose_looks(&cases, self.image, plan);
        let mut rest = &looks[..];
        while !rest.is_empty() {
            let sheet = Sheet::new(rest.iter().map(|&(_, pass)| pass));
            let taken = rest.split_off(..sheet.crops.len()).expect("each crop is of a look");
            for (&(case, _), cells) in taken.iter().zip(self.scan_crops(&sheet)?) {
                cases[case].add_look(cells);
            }
        }
        Ok(cases.into_iter().map(Case::verdict).collect())
    }

    /// What the network sees in each crop, in the image's pixels.
    fn scan_crops(&mut self, sheet: &Sheet) -> Result<Vec<Vec<Candidate>>> {
        let mut by_crop = vec![Vec::new(); sheet.crops.len()];
        let hits = self.scanner.scan_sheet(sheet, least_logit(LEAST_IN_LOOK))?;
        let cells = hits.iter().filter_map(|hit| Candidate::new(hit, &sheet.plan));
        for cell in cells.filter(|cell| cell.score >= LEAST_IN_LOOK) {
            let Some(index) = sheet.crop_at(cell.shape.centre) else { continue };
            let crop = &sheet.crops[index];
            let shape =
                cell.shape.in_image(&crop.pass, [crop.place.x, crop.place.y].map(f64::from));
            by_crop[index].push(Candidate { shape, ..cell });
        }
        Ok(by_crop)
    }
}

/// The rotations at which clear faces weigh more than upright. A face counts where it scores best.
fn likelier_than_upright(faces: &[Candidate]) -> Vec<usize> {
    let clear = faces.iter().filter(|face| face.score >= CLEAR_SCORE);
    let mut weights = vec![0.0];
    for face in merge(clear.cloned().collect(), Merging::PLAIN) {
        weights.resize(weights.len().max(face.rotation + 1), 0.0);
        weights[face.rotation] += face.score;
    }
    (0..weights.len()).filter(|&rotation| weights[rotation] > weights[0]).collect()
}

/// Each look's case and crop, from the largest crop down. If a crowd needs too many, every case gets
/// its first look before any gets a second, and the better ones come first.
fn choose_looks(cases: &[Case], image: Size, plan: &Plan) -> Vec<(usize, Pass)> {
    let mut wanted: Vec<_> = (cases.iter().enumerate())
        .flat_map(|(index, case)| (0..).zip(case.looks()).map(move |(n, look)| (n, index, look)))
        .collect();
    let score = |index: usize| cases[index].candidate.score;
    wanted.sort_by(|a, b| a.0.cmp(&b.0).then(score(b.1).total_cmp(&score(a.1))));

    let mut pixels_left = LOOK_PIXELS * image.area().max(LEAST_AREA);
    let affordable = wanted.into_iter().map_while(|(_, index, look)| {
        pixels_left = pixels_left.checked_sub(look.side.pow(2) as usize)?;
        let Candidate { shape, pass, .. } = &cases[index].candidate;
        let step = shape.size() / look.face;
        let crop = plan.passes[*pass].crop(shape.centre, step, look.side, plan.halvings());
        Some((index, if look.is_mirrored { crop.mirrored() } else { crop }))
    });
    let mut looks: Vec<_> = affordable.collect();
    looks.sort_by_key(|(_, crop)| Reverse(crop.view.size.height));
    looks
}

impl Case {
    fn new(candidate: Candidate) -> Self {
        let scores = match candidate.shape.size() < SMALL_FACE {
            true => vec![candidate.score],
            false => vec![candidate.score, candidate.runner_up],
        };
        Self { scores, shapes: vec![(candidate.score, candidate.shape)], candidate }
    }

    fn looks(&self) -> &'static [Look] {
        match self.candidate.shape.size() {
            _ if self.candidate.mean_of_two() >= SURE => &[],
            ..SMALL_FACE => SMALL_LOOKS,
            ..LARGE_FACE => MEDIUM_LOOKS,
            _ => LARGE_LOOKS,
        }
    }

    fn add_look(&mut self, mut cells: Vec<Candidate>) {
        cells.retain(|cell| cell.shape.overlap(&self.candidate.shape) > SAME_FACE);
        let best = merge(cells, Merging::CANDIDATES).into_iter().next();
        self.scores.push(best.as_ref().map_or(0.0, |best| best.score));
        self.shapes.extend(best.map(|best| (best.score, best.shape)));
    }

    /// A hard face shows in only some looks, so its mean score is low. The square root brings that
    /// back to the scale of a single pass, which users' thresholds are on.
    fn verdict(self) -> Candidate {
        let mean = self.scores.iter().sum::<f64>() / self.scores.len() as f64;
        let shape = Shape::mean(self.shapes.iter().map(|(score, shape)| (*score, shape)));
        Candidate { score: mean.sqrt(), shape, ..self.candidate }
    }
}
