//! A cascade at each level of a pass that scales its features.

use super::layout::{Layout, Memory};
use super::pack;
use crate::models::staged::Rules;
use crate::models::staged::plan::Pass;
use crate::models::staged::scaling::FeatureScale;
use crate::types::Size;

/// All that the [`ScaledNodes`] of one cascade depend on.
#[derive(PartialEq)]
pub struct ScaledKey(Size, Vec<Option<FeatureScale>>);

impl ScaledKey {
    pub fn of(pass: &Pass) -> Self {
        Self(pass.view.size, pass.levels.iter().map(|level| level.feature_scale).collect())
    }
}

/// The arrays of [`pack`], one level after another. Offsets are in the whole view's integrals.
#[derive(Default)]
pub struct ScaledNodes {
    pub corners: Vec<u8>,
    pub operands: Vec<u32>,
}

impl ScaledNodes {
    pub fn new(rules: &Rules, pass: &Pass) -> Self {
        let (layout, mut nodes) = (Layout::of_view(pass.view.size), Self::default());
        for rules in pass.levels.iter().map(|level| rules.at(level)) {
            nodes.corners.extend(pack::corners(&rules, &layout, Memory::Global));
            nodes.operands.extend(pack::operands(&rules));
        }
        nodes
    }
}
