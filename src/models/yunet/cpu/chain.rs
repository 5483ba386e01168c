//! Layers that hand rows to each other, so that the maps between them never leave the cache.

use super::floats::{Arena, Floats};
use super::input::{Input, Reader};
use super::kernels::{self, RUN};
use crate::compute::cpu::{Cpu, with_floats};
use crate::models::yunet::network::{Convolution, Unit, WIDE};
use crate::types::{Rect, Size};

/// At this width the rows of YuNet-s's longest chain take 0.6 MB, which most second-level caches
/// hold.
pub const MAX_BLOCK_WIDTH: u32 = 80;
/// The scratch memory of one block. It is enough for YuNet-n's longest chain, which takes 0.9 MB.
pub const SCRATCH_FLOATS: usize = 1 << 18;

/// A map of [`WIDE`] channels in memory.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    pub size: Size,
    pub values: &'a [f32],
}

/// A map that is computed on demand. A chain is its last layer, which holds the layers before it.
pub enum Chain<'a> {
    /// The network's first convolution, over a tile's pixels.
    First(Input<'a>, &'a Convolution<Floats>),
    /// A stored map, to which any second one, of half its size, is added after being enlarged.
    Stored(Map<'a>, Option<Map<'a>>),
    /// A unit, with the floor of its outputs: 0 for ReLU, or negative infinity for none.
    Unit(Box<Self>, &'a Unit<Floats>, f32),
    Pool(Box<Self>),
}

/// A source of rows. Each call writes the next row of an area to a buffer from
/// [`Chain::row_buffer`].
type Rows<'a> = Box<dyn FnMut(&mut [f32]) + 'a>;

impl<'a> Map<'a> {
    pub fn chain(self) -> Chain<'a> {
        Chain::Stored(self, None)
    }

    pub fn plus_enlarged(self, coarser: Self) -> Chain<'a> {
        Chain::Stored(self, Some(coarser))
    }
}

impl<'a> Chain<'a> {
    pub fn then(self, units: impl IntoIterator<Item = &'a Unit<Floats>>) -> Self {
        units.into_iter().fold(self, |chain, unit| Self::Unit(chain.into(), unit, 0.0))
    }

    pub fn then_without_relu(self, unit: &'a Unit<Floats>) -> Self {
        Self::Unit(self.into(), unit, f32::NEG_INFINITY)
    }

    pub fn pooled(self) -> Self {
        Self::Pool(self.into())
    }

    pub fn size(&self) -> Size {
        let half = |size: Size| Size::new(size.width / 2, size.height / 2);
        match self {
            Self::First(input, _) => half(input.area.size()),
            Self::Stored(map, _) => map.size,
            Self::Unit(before, ..) => before.size(),
            Self::Pool(before) => half(before.size()),
        }
    }

    /// Calls `each` with the rows of `block`, from the top. The block may be at most
    /// [`MAX_BLOCK_WIDTH`] wide, and `scratch` must have [`SCRATCH_FLOATS`].
    pub fn run(
        &self,
        cpu: Cpu,
        block: Rect,
        scratch: &mut [f32],
        mut each: impl FnMut(usize, &[f32]),
    ) {
        let arena = &mut Arena(scratch);
        let (mut next, row) = (self.rows(cpu, block, arena), self.row_buffer(block, arena));
        for y in 0..block.height as usize {
            next(row);
            each(y, &row[..block.width as usize * self.channels()]);
        }
    }

    fn channels(&self) -> usize {
        match self {
            Self::First(_, convolution) => convolution.outputs,
            Self::Stored(..) => WIDE,
            Self::Unit(_, unit, _) => unit.pointwise.outputs,
            Self::Pool(before) => before.channels(),
        }
    }

    /// Takes room for a row of `area` from the arena, rounded up to whole runs of pixels.
    fn row_buffer<'b>(&self, area: Rect, arena: &mut Arena<'b>) -> &'b mut [f32] {
        arena.take((area.width as usize).next_multiple_of(RUN) * self.channels())
    }

    /// Makes a source of the rows of `area`, which must lie in the map.
    fn rows<'b>(&'b self, cpu: Cpu, area: Rect, arena: &mut Arena<'b>) -> Rows<'b> {
        match self {
            Self::First(input, convolution) => first_rows(cpu, *input, convolution, area, arena),
            Self::Stored(map, coarser) => stored_rows(*map, *coarser, area),
            Self::Unit(before, unit, floor) => unit_rows(cpu, before, unit, *floor, area, arena),
            Self::Pool(before) => pooled_rows(cpu, before, area, arena),
        }
    }
}

fn first_rows<'a>(
    cpu: Cpu,
    input: Input<'a>,
    convolution: &'a Convolution<Floats>,
    area: Rect,
    arena: &mut Arena<'a>,
) -> Rows<'a> {
    let (left, width) = (2 * area.x - 1, 2 * (area.width as usize).next_multiple_of(RUN) + 1);
    let mut reader = Reader::new(input, left..left + width as i32);
    let (mut rows, mut y) = ([(); 3].map(|()| arena.take(3 * width)), 2 * area.y);
    reader.read(y - 1, rows[2]);
    Box::new(move |out| {
        rows.swap(0, 2);
        with_floats!(cpu, simd => {
            reader.read(y, rows[1]);
            reader.read(y + 1, rows[2]);
            kernels::first(simd, rows.each_ref().map(|row| &**row), &convolution.values, out);
        });
        y += 2;
    })
}

fn unit_rows<'a>(
    cpu: Cpu,
    before: &'a Chain,
    Unit { pointwise, depthwise }: &'a Unit<Floats>,
    floor: f32,
    area: Rect,
    arena: &mut Arena<'a>,
) -> Rows<'a> {
    let needed = area.grown(1).intersection(Rect::covering(before.size()));
    let needed = needed.expect("the area lies in the map");
    let (mut next_input, input) =
        (before.rows(cpu, needed, arena), before.row_buffer(needed, arena));
    // Rows of the pointwise layer start a column left of the area, and are zero outside the map.
    let channels = pointwise.outputs;
    let start = (needed.x - (area.x - 1)) as usize * channels;
    let end = start + needed.width as usize * channels;
    let mut mix = move |y: i32, mixed: &mut [f32]| {
        if !needed.contains(needed.x.into(), y.into()) {
            return mixed.fill(0.0);
        }
        next_input(input);
        with_floats!(cpu, simd => {
            let shape = [pointwise.terms, channels];
            kernels::pointwise(simd, shape, input, &pointwise.values, &mut mixed[start..]);
        });
        mixed[..start].fill(0.0);
        mixed[end..][..channels].fill(0.0);
    };

    let mut mixed = [(); 3].map(|()| arena.take(end + RUN * channels));
    mix(area.y - 1, mixed[1]);
    mix(area.y, mixed[2]);
    let mut below = area.y;
    Box::new(move |out| {
        below += 1;
        mixed.rotate_left(1);
        mix(below, mixed[2]);
        let rows = mixed.each_ref().map(|row| &**row);
        with_floats!(cpu, simd => kernels::depthwise(simd, rows, &depthwise.values, floor, out));
    })
}

fn pooled_rows<'a>(cpu: Cpu, before: &'a Chain, area: Rect, arena: &mut Arena<'a>) -> Rows<'a> {
    let needed = Rect::new(2 * area.x, 2 * area.y, 2 * area.width, 2 * area.height);
    let (mut next_input, channels) = (before.rows(cpu, needed, arena), before.channels());
    let [upper, lower] = [(); 2].map(|()| before.row_buffer(needed, arena));
    Box::new(move |out| {
        next_input(upper);
        next_input(lower);
        with_floats!(cpu, simd => kernels::pool(simd, channels, [upper, lower], out));
    })
}

fn stored_rows<'a>(map: Map<'a>, coarser: Option<Map<'a>>, area: Rect) -> Rows<'a> {
    let row =
        |map: Map<'a>, y: usize| &map.values.as_chunks::<WIDE>().0[y * map.size.width as usize..];
    let (columns, mut y) = (area.x as usize..area.right() as usize, area.y as usize);
    Box::new(move |out| {
        let out = &mut out.as_chunks_mut().0[..columns.len()];
        out.copy_from_slice(&row(map, y)[columns.clone()]);
        if let Some(addends) = coarser.map(|coarser| row(coarser, y / 2)) {
            for (x, pixel) in columns.clone().zip(out) {
                pixel.iter_mut().zip(&addends[x / 2]).for_each(|(value, addend)| *value += addend);
            }
        }
        y += 1;
    })
}
