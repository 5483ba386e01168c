//! YuNet's layers and their weights. `V` is where a back end keeps a convolution's values.

use std::iter;

use crate::types::{Error, Result};

/// The distance in pixels from one cell to the next, on each level that faces are read from.
pub const STRIDES: [u32; 3] = [8, 16, 32];
/// The coarsest stride. The input is padded to a multiple of it.
pub const CELL: u32 = 32;
/// No output depends on a pixel further than this outside its cell. YuNet-n reaches 227 pixels.
pub const HALO: u32 = 256;

/// The number of channels in every map of stride 8 or more.
pub const WIDE: usize = 64;
/// The number of outputs of a cell: two logits, the box's four numbers, and x and y of five
/// landmarks.
pub const OUTPUTS: usize = 16;

#[derive(Debug)]
pub struct Network<V = Vec<f32>> {
    /// A 3x3 convolution with a stride of 2, followed by ReLU. Its terms are ordered by row, then
    /// column, and then red, green and blue.
    pub first: Convolution<V>,
    /// The units at strides 2, 4, 8, 16 and 32. 2x2 max pooling leads from each stage to the next.
    pub stages: [Vec<Unit<V>>; 5],
    /// The levels, which follow the last three stages and have the [`STRIDES`].
    pub levels: [Level<V>; 3],
}

#[derive(Debug)]
pub struct Level<V = Vec<f32>> {
    /// The unit whose input is the stage's map plus the next coarser lateral's output, enlarged to
    /// twice its size.
    pub lateral: Unit<V>,
    /// A further unit before the head, which only YuNet-n has.
    pub tower: Option<Unit<V>>,
    /// The only unit without ReLU. It makes the [`OUTPUTS`].
    pub head: Unit<V>,
}

/// Two convolutions, followed by ReLU.
#[derive(Debug)]
pub struct Unit<V = Vec<f32>> {
    /// A 1x1 convolution, with a term for each input channel.
    pub pointwise: Convolution<V>,
    /// A 3x3 convolution within each channel, padded with zeros. Its terms are ordered by column,
    /// and then by row.
    pub depthwise: Convolution<V>,
}

/// One convolution. Each output starts as its bias, and takes its terms in order by fused
/// multiply-adds. That fixes every rounding, so all processors agree to the bit.
#[derive(Debug)]
pub struct Convolution<V = Vec<f32>> {
    pub terms: usize,
    pub outputs: usize,
    /// A row of biases, then a row of weights for each term. A row has a value for each output.
    pub values: V,
}

impl Convolution {
    pub fn bias(&self, output: usize) -> f32 {
        self.values[output]
    }

    pub fn weight(&self, term: usize, output: usize) -> f32 {
        self.values[(1 + term) * self.outputs + output]
    }

    /// A bound on the magnitude of any sum, if no input's magnitude is over `input`.
    fn bound(&self, input: f64) -> f64 {
        let of_output = |output| {
            let weights = (0..self.terms).map(|term| f64::from(self.weight(term, output).abs()));
            f64::from(self.bias(output).abs()) + input * weights.sum::<f64>()
        };
        (0..self.outputs).map(of_output).fold(input, f64::max)
    }
}

impl<V> Level<V> {
    pub fn units(&self) -> impl Iterator<Item = &Unit<V>> {
        iter::once(&self.lateral).chain(&self.tower).chain([&self.head])
    }
}

impl Network {
    pub fn convolutions(&self) -> impl Iterator<Item = &Convolution> {
        let units = self.stages.iter().flatten().chain(self.levels.iter().flat_map(Level::units));
        iter::once(&self.first).chain(units.flat_map(|unit| [&unit.pointwise, &unit.depthwise]))
    }

    /// Refuses weights that could make an infinity or a NaN, which processors treat differently.
    pub fn check_range(&self) -> Result<()> {
        let through = |input: f64, unit: &Unit| unit.depthwise.bound(unit.pointwise.bound(input));
        let backbone = self.stages.iter().flatten().fold(self.first.bound(255.0), through);
        let (mut coarser, mut largest) = (0.0, 0f64);
        for level in self.levels.iter().rev() {
            largest = largest.max(level.units().fold(backbone + coarser, through));
            coarser = through(backbone + coarser, &level.lateral);
        }
        let are_finite =
            self.convolutions().flat_map(|layer| &layer.values).all(|value| value.is_finite());
        if !are_finite || largest > f64::from(f32::MAX) / 2.0 {
            let fault = "the network is damaged: its weights are too large, or are not numbers";
            return Err(Error::Cascade(fault.to_owned()));
        }
        Ok(())
    }

    /// The same network, with each convolution's values where `store` puts them.
    pub fn stored<V>(&self, store: impl Fn(&[f32]) -> Result<V>) -> Result<Network<V>> {
        let convolution = |&Convolution { terms, outputs, ref values }: &Convolution| -> Result<_> {
            Ok(Convolution { terms, outputs, values: store(values)? })
        };
        let unit = |Unit { pointwise, depthwise }: &Unit| -> Result<_> {
            Ok(Unit { pointwise: convolution(pointwise)?, depthwise: convolution(depthwise)? })
        };
        let stage = |index: usize| self.stages[index].iter().map(unit).collect::<Result<_>>();
        let level = |index: usize| -> Result<_> {
            let Level { lateral, tower, head } = &self.levels[index];
            let tower = tower.as_ref().map(unit).transpose()?;
            Ok(Level { lateral: unit(lateral)?, tower, head: unit(head)? })
        };
        Ok(Network {
            first: convolution(&self.first)?,
            stages: [stage(0)?, stage(1)?, stage(2)?, stage(3)?, stage(4)?],
            levels: [level(0)?, level(1)?, level(2)?],
        })
    }
}
