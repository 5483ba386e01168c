//! The arrays of [`pack`] that depend on where a window's integrals lie.

use super::layout::{Layout, Memory, Tiling};
use super::pack;
use crate::models::haar::Rules;
use crate::models::haar::plan::Pass;
use crate::models::haar::scaling::FeatureScale;
use crate::types::Size;

/// All that one cascade's [`PackedNodes::scaled`] depend on.
#[derive(PartialEq)]
pub struct ScaledKey(Size, Vec<Option<FeatureScale>>);

impl ScaledKey {
    pub fn of(pass: &Pass) -> Self {
        Self(pass.view.size, pass.levels.iter().map(|level| level.feature_scale).collect())
    }
}

#[derive(Default)]
pub struct PackedNodes {
    pub corners: Vec<u8>,
    pub operands: Vec<u32>,
}

impl PackedNodes {
    /// For windows that read their tile's integrals. The first half of the corners is for step 1,
    /// and the second for step 2.
    pub fn for_tiles(rules: &Rules, tiling: &Tiling) -> Self {
        let corners = [1, 2].map(|step| pack::corners(rules, tiling.layout(step), tiling.memory));
        Self { corners: corners.concat(), operands: pack::operands(rules) }
    }

    /// For scaled features, which read the whole view's integrals: one level after another.
    pub fn scaled(rules: &Rules, pass: &Pass) -> Self {
        let (layout, mut nodes) = (Layout::of_view(pass.view.size), Self::default());
        for rules in pass.levels.iter().map(|level| rules.at(level)) {
            nodes.corners.extend(pack::corners(&rules, &layout, Memory::Global));
            nodes.operands.extend(pack::operands(&rules));
        }
        nodes
    }
}
