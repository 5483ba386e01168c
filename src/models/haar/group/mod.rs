//! OpenCV's `groupRectangles`, in time near-linear in the number of candidates.

mod clusters;

use crate::types::{Detection, Rect};

/// Merges similar candidates, then drops the weak results and those inside a stronger one.
/// The rest are in the order of their first candidates.
pub fn group(candidates: &[Detection], min_neighbors: u32) -> Vec<Detection> {
    if min_neighbors == 0 {
        return candidates.to_vec();
    }
    let labels = clusters::label(candidates);
    let mut members: Vec<_> = labels.into_iter().zip(candidates.iter()).collect();
    members.sort_by_key(|&(label, _)| label);
    let clusters = members
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|cluster| cluster.len() > min_neighbors as usize);
    without_nested(
        clusters.map(|cluster| merge(cluster.iter().map(|&(_, member)| member))).collect(),
    )
}

fn merge<'a>(members: impl ExactSizeIterator<Item = &'a Detection> + Clone) -> Detection {
    // Multiplying by the f32 reciprocal, as OpenCV does, is not always the rounded mean.
    let reciprocal = 1.0 / members.len() as f32;
    let mean = |field: fn(Rect) -> i64| {
        (members.clone().map(|member| field(member.rect)).sum::<i64>() as f32 * reciprocal)
            .round_ties_even()
    };
    let rect = Rect {
        x: mean(|rect| rect.x.into()) as i32,
        y: mean(|rect| rect.y.into()) as i32,
        width: mean(|rect| rect.width.into()) as u32,
        height: mean(|rect| rect.height.into()) as u32,
    };
    let neighbors = members.len() as u32;
    let best = members.max_by(|a, b| a.score.total_cmp(&b.score).then(b.cascade.cmp(&a.cascade)));
    Detection { rect, neighbors, ..*best.expect("a cluster has members") }
}

fn without_nested(in_order: Vec<Detection>) -> Vec<Detection> {
    // Results are sorted into horizontal bands, and by x within each. Those that start in any
    // area are then a few short slices, which spares comparing every pair.
    const BAND: i64 = 32;
    let place = |x: i64, y: i64| (y.div_euclid(BAND), x);
    let key = |(_, result): &(usize, &Detection)| place(result.rect.x.into(), result.rect.y.into());
    let mut results: Vec<_> = in_order.iter().enumerate().collect();
    results.sort_by_key(key);

    let mut nested = vec![false; results.len()];
    for &(index, outer) in &results {
        let reach = grown(outer.rect);
        let (first_band, left) = place(reach.x.into(), reach.y.into());
        let (last_band, right) = place(reach.right(), reach.bottom());
        for band in first_band..=last_band {
            let start = results.partition_point(|result| key(result) < (band, left));
            let run = results[start..].iter().take_while(|result| key(result) < (band, right));
            for &(other, inner) in run.filter(|&&(other, _)| other != index) {
                nested[other] |= yields_to(inner, outer) && reach.union(inner.rect) == reach;
            }
        }
    }
    in_order
        .into_iter()
        .zip(nested)
        .filter(|&(_, nested)| !nested)
        .map(|(result, _)| result)
        .collect()
}

/// The rectangle grown by a fifth on each side.
fn grown(rect: Rect) -> Rect {
    let (dx, dy) = ((rect.width + 2) / 5, (rect.height + 2) / 5);
    Rect::new(rect.x - dx as i32, rect.y - dy as i32, rect.width + 2 * dx, rect.height + 2 * dy)
}

/// OpenCV's test of whether a result is dropped for one that surrounds it.
fn yields_to(inner: &Detection, outer: &Detection) -> bool {
    inner.neighbors < 3 || outer.neighbors > inner.neighbors.max(3)
}

#[cfg(test)]
mod tests;
