//! Tests on made-up boxes, at 25 frames a second unless a test says otherwise.

use std::iter;
use std::ops::Range;

use super::*;
use crate::types::{Rect, Size, Thumbnail};

const PERIOD: f64 = 0.04;

/// A face of 40 pixels whose left side is at `x`, as a network finds it.
fn face(x: i32, score: f64) -> Candidate {
    let detection = Detection::new(Rect::new(x, 100, 40, 40), score);
    Candidate { detection, confidence: score, is_exact: false, appearance: Thumbnail::flat(100) }
}

fn observe(frame: i32, candidates: impl IntoIterator<Item = Candidate>) -> Observation {
    Observation {
        seconds: Some(f64::from(frame) * PERIOD),
        is_page: false,
        size: Size::new(1280, 720),
        scene: Thumbnail::flat(100),
        candidates: candidates.into_iter().collect(),
    }
}

fn follow_with(hold: f64, frames: impl IntoIterator<Item = Observation>) -> Vec<Vec<Detection>> {
    let (mut tracks, mut boxes) = (TrackBuilder::new(hold, 10.0), Vec::new());
    for frame in frames {
        tracks.push(frame);
        boxes.extend(iter::from_fn(|| tracks.pop()).map(|(_, boxes)| boxes.faces));
    }
    tracks.finish();
    boxes.extend(iter::from_fn(|| tracks.pop()).map(|(_, boxes)| boxes.faces));
    boxes
}

/// The tracked boxes of 50 frames. `found` gives the search's candidates for each frame's number.
fn follow<Found: IntoIterator<Item = Candidate>>(
    found: impl Fn(i32) -> Found,
) -> Vec<Vec<Detection>> {
    follow_with(DEFAULT_HOLD, (0..50).map(|frame| observe(frame, found(frame))))
}

/// Each track's first frame and the one after its last. Fails if one has a hole.
fn spans(frames: &[Vec<Detection>]) -> Vec<(usize, usize)> {
    let mut spans = Vec::new();
    for (frame, face) in (0..).zip(frames).flat_map(|(at, faces)| iter::repeat(at).zip(faces)) {
        let index = face.track.unwrap() as usize - 1;
        spans.resize(spans.len().max(index + 1), (frame, frame));
        assert_eq!(spans[index].1, frame, "track {} has a hole", index + 1);
        spans[index].1 += 1;
    }
    spans
}

fn centre_x(face: &Detection) -> i64 {
    face.rect.centre().0
}

#[test]
fn a_moving_face_is_followed_through_a_gap_and_carried_on_at_its_speed() {
    let is_seen = |frame| (10..20).contains(&frame) || (28..40).contains(&frame);
    let frames = follow(|frame| is_seen(frame).then(|| face(12 * frame, 0.9)));
    assert_eq!(spans(&frames), [(5, 45)]);
    for frame in 5..45 {
        let face = frames[frame as usize][0];
        assert!(centre_x(&face).abs_diff((12 * frame + 20).into()) <= 1, "{frame}: {face:?}");
        assert!((40..=46).contains(&face.rect.width), "{frame} has a trail: {face:?}");
        assert_eq!(face.estimated, !is_seen(frame));
    }
}

#[test]
fn the_jitter_of_a_search_is_smoothed() {
    let frames = follow(|frame| [face(300 + frame % 2 * 6, 0.9)]);
    let steps = frames.windows(2).map(|pair| centre_x(&pair[0][0]).abs_diff(centre_x(&pair[1][0])));
    assert!(steps.max() <= Some(2));
}

#[test]
fn a_face_is_covered_while_it_leaves_the_frame() {
    let frames = follow(|frame| (frame <= 20).then(|| face(200 - 10 * frame, 0.9)));
    assert_eq!(spans(&frames), [(0, 25)]);
    assert!(frames[21..25].iter().all(|faces| faces[0].rect.x == 0));
}

#[test]
fn a_track_is_judged_as_a_whole() {
    let weak_until = |clear| follow(|frame| [face(300, if frame == clear { 0.9 } else { 0.3 })]);
    assert_eq!(spans(&weak_until(45)), [(0, 50)]);
    assert_eq!(spans(&weak_until(50)), []);
    let middling = |seen: Range<i32>| follow(|at| seen.contains(&at).then(|| face(300, 0.6)));
    assert_eq!(spans(&middling(20..21)), []);
    assert_eq!(spans(&middling(20..30)), [(15, 35)]);
}

#[test]
fn a_large_box_needs_a_higher_score_or_must_last() {
    let large = |score| {
        let detection = Detection::new(Rect::new(300, 100, 400, 400), score);
        Candidate { detection, ..face(0, score) }
    };
    let until = |end, score| spans(&follow(|at| (at < end).then(|| large(score))));
    assert_eq!(until(12, 0.75), []);
    assert_eq!(until(12, 0.85), [(0, 17)]);
    assert_eq!(until(50, 0.5), []);
    assert_eq!(until(50, 0.6), [(0, 50)]);
}

#[test]
fn a_lone_box_is_joined_to_the_track_whose_speed_leads_back_to_it() {
    let frames = follow(|frame| match frame {
        10 => Some(face(150, 0.3)),
        _ => (20..40).contains(&frame).then(|| face(15 * frame, 0.9)),
    });
    assert_eq!(spans(&frames), [(5, 45)]);
}

#[test]
fn nothing_crosses_a_cut_but_a_flash_is_not_a_cut() {
    let lit = |other: Range<i32>, seen: Range<i32>| {
        let frames = (0..50).map(|frame| Observation {
            scene: Thumbnail::flat(if other.contains(&frame) { 200 } else { 100 }),
            ..observe(frame, seen.contains(&frame).then(|| face(300, 0.9)))
        });
        spans(&follow_with(DEFAULT_HOLD, frames))
    };
    assert_eq!(lit(25..50, 0..50), [(0, 25), (25, 50)]);
    assert_eq!(lit(25..50, 0..24), [(0, 25)]);
    assert_eq!(lit(25..50, 26..50), [(25, 50)]);
    assert_eq!(lit(25..26, 0..50), [(0, 50)]);
}

#[test]
fn another_head_in_the_same_place_gets_another_number() {
    let changed = |other: Range<i32>| {
        let appearance = |frame| Thumbnail::flat(if other.contains(&frame) { 200 } else { 100 });
        spans(&follow(|frame| [Candidate { appearance: appearance(frame), ..face(300, 0.9) }]))
    };
    assert_eq!(changed(25..50), [(0, 25), (25, 50)]);
    assert_eq!(changed(25..30), [(0, 50)]);
}

#[test]
fn speeds_and_holds_go_by_time_at_a_variable_frame_rate() {
    let times = [0, 1, 2, 4, 5, 9, 10, 11, 15, 16, 17, 19, 23, 24, 30];
    let found = |time| (![9, 10].contains(&time) && time < 19).then(|| face(8 * time, 0.9));
    let frames = follow_with(DEFAULT_HOLD, times.map(|time| observe(time, found(time))));
    assert_eq!(spans(&frames), [(0, 13)]);
    for (time, faces) in iter::zip(times, &frames[..13]) {
        assert!(centre_x(&faces[0]).abs_diff((8 * time + 20).into()) <= 1, "{time}: {faces:?}");
    }
}

#[test]
fn without_a_hold_nothing_is_estimated() {
    let frames = (0..20).map(|at| observe(at, (at % 3 == 1).then(|| face(300, 0.9))));
    let counts = Vec::from_iter(follow_with(0.0, frames).iter().map(Vec::len));
    assert_eq!(counts, Vec::from_iter((0..20).map(|at| usize::from(at % 3 == 1))));
}

#[test]
fn tracks_that_are_given_as_input_are_returned_unchanged() {
    let frames = follow(|at| {
        [(at % 7 < 4 && at > 9).then(|| face(9 * at, 0.7)), (at < 30).then(|| face(900, 0.9))]
            .into_iter()
            .flatten()
    });
    let given = |detection| Candidate { detection, is_exact: true, ..face(0, 1.0) };
    assert_eq!(follow(|at| frames[at as usize].iter().copied().map(given)), frames);
}

#[test]
fn a_frame_is_popped_after_the_delay_and_old_boxes_are_forgotten() {
    let mut tracks = TrackBuilder::new(DEFAULT_HOLD, 0.6);
    for frame in 0..1000 {
        tracks.push(observe(frame, [face(300, 0.9), face(frame * 97 % 600 + 500, 0.3)]));
        assert_eq!(iter::from_fn(|| tracks.pop()).count(), usize::from(frame >= 15));
        assert!(tracks.open.len() + tracks.closed.len() < 30);
    }
}

/// The centres of the faces that are left visible in each frame, and each notice with its frame.
type Outcome = (Vec<Vec<i64>>, Vec<(usize, Notice)>);

fn choose(choice: Choice, spot: &str, frames: Vec<Vec<Detection>>) -> Result<Outcome, String> {
    let mut chooser = Chooser::new(choice, &[spot.parse().unwrap()]);
    (0..)
        .zip(frames)
        .try_for_each(|(frame, faces)| {
            let (start, size) = (f64::from(frame) * PERIOD, Size::new(1280, 720));
            chooser.push(start, Moment { start, size, ..Moment::default() }, faces)
        })
        .and_then(|()| chooser.finish())
        .map_err(|error| error.to_string())?;
    let (mut visible, mut notices) = (Vec::new(), Vec::new());
    for (frame, chosen) in iter::from_fn(|| chooser.pop()).enumerate() {
        visible.push(chosen.faces.iter().filter(|face| face.keep).map(centre_x).collect());
        notices.extend(chosen.notices.into_iter().map(|notice| (frame, notice)));
    }
    Ok((visible, notices))
}

#[test]
fn a_choice_holds_along_its_track_before_and_after_its_time() {
    let frames = || follow(|at| [face(10 * at, 0.9), face(900, 0.9)]);
    let walker = Vec::from_iter((0..50).map(|at| vec![10 * at + 20]));
    assert_eq!(choose(Choice::Keep, "270,120@1", frames()), Ok((walker, vec![])));
    assert_eq!(choose(Choice::Only, "270,120@1", frames()), Ok((vec![vec![920]; 50], vec![])));
}

#[test]
fn both_faces_are_hidden_from_where_they_cross() {
    let frames = || follow(|at| [face(100 + 8 * at, 0.9), face(500 - 8 * at, 0.9)]);
    for (choice, before) in [(Choice::Keep, 120 + 8 * 20), (Choice::Only, 520 - 8 * 20)] {
        let (visible, notices) = choose(choice, "120,120", frames()).unwrap();
        assert_eq!(visible[20], [before]);
        assert!(visible[25..].iter().all(Vec::is_empty), "{visible:?}");
        assert!(matches!(notices[..], [(21..=25, Notice::Crosses)]), "{notices:?}");
    }
}

#[test]
fn a_box_that_appears_briefly_on_a_clear_face_is_not_a_crossing() {
    let frames = follow(|at| iter::once(face(300, 0.9)).chain((at == 20).then(|| face(312, 0.9))));
    assert_eq!(spans(&frames), [(0, 50), (15, 26)]);
    assert_eq!(choose(Choice::Keep, "320,120", frames), Ok((vec![vec![320]; 50], vec![])));
}

#[test]
fn a_neighbour_who_comes_near_and_stays_in_sight_is_not_a_crossing() {
    let frames = follow(|at| [face(300, 0.9), face(320 + (at - 25).abs(), 0.9)]);
    assert_eq!(choose(Choice::Keep, "310,120", frames), Ok((vec![vec![320]; 50], vec![])));
}

#[test]
fn the_only_face_to_hide_is_chosen_again_where_it_returns() {
    let returns =
        |at| (!(15..40).contains(&at)).then(|| face(if at < 15 { 300 } else { 380 }, 0.9));
    let frames = follow(|at| returns(at).into_iter().chain([face(240, 0.9)]));
    let (visible, notices) = choose(Choice::Only, "320,120", frames).unwrap();
    assert_eq!(visible[40..].to_vec(), vec![vec![260]; 10]);
    assert_eq!(notices, [(20, Notice::Ends)]);
}

#[test]
fn the_ends_of_a_chosen_track_are_reported() {
    let frames = || follow(|at| (15..30).contains(&at).then(|| face(300, 0.9)));
    let notices = |choice| choose(choice, "320,120@0.8", frames()).unwrap().1;
    assert_eq!(notices(Choice::Only), [(9, Notice::Begins), (35, Notice::Ends)]);
    assert_eq!(notices(Choice::Keep), [(35, Notice::Ends)]);
}

#[test]
fn a_point_with_no_face_or_after_the_end_is_refused() {
    let fault = |spot| choose(Choice::Keep, spot, follow(|_| [face(300, 0.9)])).unwrap_err();
    assert_eq!(fault("20,120@1"), "no face was found at 20,120@1 in its 1280x720 pixels");
    assert_eq!(fault("320,120@3"), "320,120@3 is after the end, at 2.00 s");
    for text in ["", "3", "3,4,5", "3,-4", "3,4@", "3,4@inf", "nan,4"] {
        assert!(text.parse::<Spot>().is_err(), "{text}");
    }
}

#[test]
fn a_dropped_track_is_a_near_miss_if_a_photo_of_it_would_be_hidden() {
    let mut tracks = TrackBuilder::new(0.0, 10.0);
    for frame in 0..20 {
        let brief = (frame == 8).then(|| [face(300, 0.6), face(600, 0.4)]);
        tracks.push(observe(frame, brief.into_iter().flatten().chain([face(20, 0.9)])));
    }
    tracks.finish();
    let frames = Vec::from_iter(iter::from_fn(|| tracks.pop()));
    assert!(frames.iter().all(|(_, boxes)| boxes.faces.len() == 1));
    let near_misses = frames.iter().flat_map(|(moment, boxes)| {
        boxes.near_misses.iter().map(|miss| (moment.frame, miss.score, miss.track))
    });
    assert_eq!(Vec::from_iter(near_misses), [(8, 0.6, Some(1))]);
}
