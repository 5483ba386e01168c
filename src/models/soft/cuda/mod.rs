//! The scan on an NVIDIA GPU: the host's side of `cuda/soft`.

mod channels;
mod scan;

use std::sync::Arc;

use super::levels::{ScaledSplit, ScaledTree, Scales};
use super::plan::{CellGrid, Plan, Tile};
use super::{Backend, Hit};
use crate::compute::cuda::{Gpu, Module, Stream, StreamPool, assert_abi, ptx};
use crate::compute::{ByAddress, Cache};
use crate::types::{Image, Result};
use channels::{ChannelBuffers, ChannelKernels};
use scan::{DeviceScales, ScanBuffers, ScanKernels};

assert_abi!(CellGrid: 24, Tile: 20, ScaledSplit: 20, ScaledTree: 80, Hit: 16);

pub struct SoftOnCuda {
    gpu: Gpu,
    channels: ChannelKernels,
    scan: ScanKernels,
    scales: Cache<ByAddress<Scales>, DeviceScales>,
    streams: StreamPool<(ChannelBuffers, ScanBuffers)>,
}

impl SoftOnCuda {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let module = Module::load(gpu, ptx!("soft"))?;
        let buffers =
            |stream: &Stream| Ok((ChannelBuffers::new(stream)?, ScanBuffers::new(stream)?));
        Ok(Self {
            gpu: gpu.clone(),
            channels: ChannelKernels::new(gpu, &module)?,
            scan: ScanKernels::new(&module)?,
            scales: Cache::default(),
            streams: StreamPool::new(gpu, buffers),
        })
    }

    fn on_device(&self, scales: &Arc<Scales>) -> Result<Arc<DeviceScales>> {
        self.scales.get_or_make(ByAddress(scales.clone()), || DeviceScales::new(&self.gpu, scales))
    }
}

impl Backend for SoftOnCuda {
    fn load(&self, scales: &Arc<Scales>) -> Result<()> {
        self.on_device(scales).map(drop)
    }

    fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>> {
        let scales = self.on_device(plan.scales())?;
        self.streams.run(|stream, (channel_buffers, scan_buffers)| {
            let integrals = self.channels.integrate(stream, image, plan, channel_buffers)?;
            self.scan.run(stream, integrals, &scales, scan_buffers)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::soft::made_up::assert_equals_reference;

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn equals_the_reference() {
        assert_equals_reference(100, &SoftOnCuda::new(&Gpu::open(0).unwrap()).unwrap());
    }
}
