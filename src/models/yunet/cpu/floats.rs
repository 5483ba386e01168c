//! Floats that start on a cache line, so that no vector straddles two.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

const PER_LINE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; PER_LINE]);

/// An array of floats whose length is rounded up to whole cache lines.
#[derive(Default)]
pub struct Floats(Vec<Line>);

impl Floats {
    pub fn zeros(len: usize) -> Self {
        Self(vec![Line::zeroed(); len.div_ceil(PER_LINE)])
    }

    pub fn copy_of(values: &[f32]) -> Self {
        let mut floats = Self::zeros(values.len());
        floats[..values.len()].copy_from_slice(values);
        floats
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// The part of some [`Floats`] that has not been given out yet.
pub struct Arena<'a>(pub &'a mut [f32]);

impl<'a> Arena<'a> {
    /// Takes at least `len` floats, which are not cleared. Panics if too few are left.
    pub fn take(&mut self, len: usize) -> &'a mut [f32] {
        self.0.split_off_mut(..len.next_multiple_of(PER_LINE)).expect("the arena has room")
    }
}
