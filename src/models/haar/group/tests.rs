use proptest::prelude::*;

use super::*;

fn edges(rect: Rect) -> [i64; 4] {
    [rect.x.into(), rect.y.into(), rect.right(), rect.bottom()]
}

fn are_similar(a: Rect, b: Rect) -> bool {
    let slack = i64::from(a.width.min(b.width) + a.height.min(b.height)) / 10;
    edges(a).into_iter().zip(edges(b)).all(|(a, b)| (a - b).abs() <= slack)
}

/// Groups by the definition, comparing every pair.
fn group_slowly(mut pending: Vec<Detection>, min_neighbors: u32) -> Vec<Detection> {
    let mut merged = Vec::new();
    while !pending.is_empty() {
        let (mut cluster, mut done) = (vec![pending.remove(0)], 0);
        while let Some(&member) = cluster.get(done) {
            cluster.extend(pending.extract_if(.., |other| are_similar(member.rect, other.rect)));
            done += 1;
        }
        merged.push(merge(cluster.iter()));
    }
    merged.retain(|result| result.neighbors > min_neighbors);
    let is_nested = |index: usize| {
        let (inner, [left, top, right, bottom]) = (&merged[index], edges(merged[index].rect));
        merged.iter().enumerate().any(|(other, outer)| {
            let reach = edges(grown(outer.rect));
            let inside =
                left >= reach[0] && top >= reach[1] && right <= reach[2] && bottom <= reach[3];
            other != index && inside && is_suppressed_by(inner, outer)
        })
    };
    (0..merged.len()).filter(|&index| !is_nested(index)).map(|index| merged[index]).collect()
}

proptest! {
    #![proptest_config(crate::models::common::seeded::seeded(300))]

    #[test]
    fn grouping_equals_its_definition(
        windows in prop::collection::vec((-20..90, -20..90, 0..14i32, 0..3u32, -5.0..5.0), 0..300),
        min_neighbors in 1..4u32,
    ) {
        let candidates: Vec<_> = windows.into_iter().map(|(x, y, level, extra, score)| {
            let side = (8.0 * 1.17f64.powi(level)) as u32;
            Detection::new(Rect::new(x, y, side, side + 3 * extra), score)
        }).collect();
        prop_assert_eq!(group(&candidates, min_neighbors), group_slowly(candidates, min_neighbors));
    }
}

#[test]
fn a_field_of_200_000_windows_is_one_cluster() {
    let window =
        |index: i32| Detection::new(Rect::new(index % 500, index / 500, 200, 200), index.into());
    let found = group(&(0..200_000).map(window).collect::<Vec<_>>(), 3);
    assert_eq!(
        found.iter().map(|result| (result.neighbors, result.score)).collect::<Vec<_>>(),
        [(200_000, 199_999.0)]
    );
}

#[test]
fn scattered_pairs_stay_apart() {
    let window =
        |index: i32| Detection::new(Rect::new(index / 2 % 300 * 30, index / 600 * 30, 20, 20), 0.0);
    assert_eq!(group(&(0..200_000).map(window).collect::<Vec<_>>(), 1).len(), 100_000);
}
