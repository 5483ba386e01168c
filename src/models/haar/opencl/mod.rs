//! The OpenCL back end. It tiles and packs as the CUDA one does, but asks little of the device.
//!
//! The kernels have no f64, and do not rely on exact division or square roots. They keep any window
//! whose result depends on such precision, and the host settles such *close calls* from its own
//! pixels.

mod abi;
mod scan;
mod source;
mod tables;
#[cfg(test)]
mod tests;
mod views;

use super::gpu::ViewForm;
use super::gpu::generate::Build;
use super::plain_view::PlainView;
use super::plan::{Level, Pass};
use super::{Backend, Input, OnHits, Rules};
use crate::compute::Pool;
use crate::compute::opencl::{ClDevice, Program, Queue};
use crate::types::{Result, Size};
use scan::{DeviceCascade, Scanner};
use views::ViewMaker;

/// The most work-items that a group can keep busy.
const GROUP_SIZE: usize = 512;
/// Without this option, NVIDIA's compiler would use so many registers that fewer groups fit on a
/// multiprocessor.
const REGISTER_LIMIT: &str = "-cl-nv-maxrregcount=64";

pub struct HaarOnOpenCl {
    device: ClDevice,
    rules: Vec<Rules>,
    views: Program,
    cascades: Vec<DeviceCascade>,
    idle: Pool<Worker>,
}

/// What the back end may use of the device. Tests give it less than the device has.
#[derive(Clone, Copy)]
struct Capabilities {
    local_memory: usize,
    group_size: usize,
    compute_units: usize,
    /// Text that is put before the scan's source.
    prelude: &'static str,
    /// Further options for compiling the scan.
    options: &'static str,
    forced: Option<Build>,
}

/// The queue, kernels and memory for one image in flight.
struct Worker {
    queue: Queue,
    views: ViewMaker,
    /// A scanner for each cascade.
    scanners: Vec<Scanner>,
}

impl Capabilities {
    fn of(device: &ClDevice) -> Result<Self> {
        let takes_limit = device.has_extension("cl_nv_compiler_options")?;
        Ok(Self {
            local_memory: device.local_memory()?,
            group_size: GROUP_SIZE,
            compute_units: device.compute_units()?,
            prelude: "",
            options: if takes_limit { REGISTER_LIMIT } else { "" },
            forced: Build::forced()?,
        })
    }
}

impl HaarOnOpenCl {
    pub fn new(device: &ClDevice, rules: &[Rules]) -> Result<Self> {
        Self::with_capabilities(device, rules, &Capabilities::of(device)?)
    }

    fn with_capabilities(
        device: &ClDevice,
        rules: &[Rules],
        capabilities: &Capabilities,
    ) -> Result<Self> {
        let upload = |rules| DeviceCascade::new(device, rules, capabilities);
        Ok(Self {
            device: device.clone(),
            rules: rules.to_vec(),
            views: source::build_views(device)?,
            cascades: rules.iter().map(upload).collect::<Result<_>>()?,
            idle: Pool::default(),
        })
    }

    fn new_worker(&self) -> Result<Worker> {
        let mut queue = Queue::new(&self.device)?;
        let scanners = self
            .cascades
            .iter()
            .map(|cascade| cascade.scanner(&mut queue))
            .collect::<Result<_>>()?;
        Ok(Worker { queue, views: ViewMaker::new(&self.device, &self.views)?, scanners })
    }

    fn scan_with(
        &self,
        worker: &mut Worker,
        input: Input,
        passes: &[Pass],
        on_hits: &mut OnHits,
    ) -> Result<()> {
        let (Worker { queue, views, scanners }, image) = (worker, input.on_host()?);
        views.load(queue, &image)?;
        for passes in passes.chunk_by(|a, b| a.view == b.view) {
            let view = views.render(queue, passes[0].view, ViewForm::for_all(&self.rules))?;
            let plain = PlainView::new(&image, passes[0].view, &self.rules);
            for pass in passes {
                let (cascade, scanner) =
                    (&self.cascades[pass.cascade], &mut scanners[pass.cascade]);
                if on_hits(pass, cascade.scan(queue, scanner, pass, view, &plain)?).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Backend for HaarOnOpenCl {
    fn tile_shape(&self, cascade: usize, level: &Level) -> Size {
        self.cascades[cascade].tile_shape(level)
    }

    /// A worker that fails is dropped, which frees its memory for the others.
    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        let mut worker = self.idle.take().map_or_else(|| self.new_worker(), Ok)?;
        self.scan_with(&mut worker, input, passes, on_hits)?;
        self.idle.put(worker);
        Ok(())
    }

    fn warm_up(&self) {
        self.cascades.iter().for_each(DeviceCascade::warm_up);
    }
}
