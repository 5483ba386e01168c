//! OpenCV does not try the window after one that the first stage rejects.
//!
//! So a window is skipped when the unbroken run of such rejections just before it, counting
//! skipped windows as if they had been tried, has an odd length. A run can be as long as its row.

use crate::models::common::bilinear::{Tap, blend};
use crate::models::staged::integrals::PlainIntegrals;
use crate::models::staged::plan::Level;
use crate::models::staged::{Hit, Rules};
use crate::types::Grey;

/// Applies the rule to a hit whose run reaches out of its tile. Such hits are rare, so each window
/// of the run is simply made again from the view.
pub fn is_skipped(rules: &Rules, view: &Grey, level: &Level, hit: &Hit) -> bool {
    let size = rules.cascade.window();
    let (across, down) = level.axes(view.size);
    let first_stage = &rules.cascade.stages()[0];
    let with_tilted = first_stage.nodes().any(|node| node.test.is_tilted());
    let rows: Vec<Tap> = (0..size.height).map(|y| down.tap(hit.y + y)).collect();

    let is_rejected = |&left: &u32| {
        let columns: Vec<Tap> = (0..size.width).map(|x| across.tap(left + x)).collect();
        let pixel = |x, y| blend(columns[x as usize], rows[y as usize], |x, y| view.pixel(x, y));
        let integrals = PlainIntegrals::new(size, with_tilted, pixel);
        let window = integrals.window(rules, (0, 0), 1);
        window.is_some_and(|window| rules.pass(first_stage, &window).is_none())
    };
    let before = (0..hit.x).step_by(level.step as usize).rev();
    before.take_while(is_rejected).count() % 2 == 1
}
