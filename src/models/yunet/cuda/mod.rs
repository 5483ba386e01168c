//! The network on an NVIDIA GPU: the host's side of `cuda/yunet`.
//!
//! Each launch covers all tiles of a batch, so the halved copies cost no launches of their own.

mod kernels;
mod layout;

use std::sync::Arc;

use super::backend::{Backend, Copying, Hit, Scanner, Search};
use super::network::Network;
use super::pixels::Pixels;
use super::plan::Plan;
use super::sheet::Sheet;
use crate::compute::Frame;
use crate::compute::cuda::{Buffer, CachedBuffer, Gpu, List, ListPtr, Stream, StreamPool, Table};
use crate::models::common::hits;
use crate::types::Result;
use kernels::{Batch, Between, Kernels, Weights};
use layout::{Copies, TileLayout, lay_out, lay_out_sheet};

/// With batches of this size, a plain search of 1080p is one batch. A stream's maps then take up to
/// 140 MB, or 180 MB for YuNet-n.
const BATCH_PIXELS: usize = 1 << 22;
/// The buffer for an image and its copies is kept for the next image up to this size, which holds
/// 24 megapixels. Otherwise each stream could end up holding a gigabyte.
const MAX_KEPT_BYTES: usize = 112 << 20;

pub struct NetworkOnCuda {
    kernels: Kernels,
    network: Network<Weights>,
    streams: StreamPool<Buffers>,
}

/// One stream's memory.
struct Buffers {
    /// The image and its copies.
    pixels: Buffer<u8>,
    /// The plan's layouts, which are uploaded only once for a run of images of one size.
    layouts: CachedBuffer<Plan, TileLayout>,
    peaks: Buffer<u32>,
    sheet: Buffer<u8>,
    sheet_layouts: Buffer<TileLayout>,
    maps: Maps,
    hits: List<Hit>,
}

/// An image whose copies are in its stream's buffers.
struct Loaded<'a> {
    backend: &'a NetworkOnCuda,
    stream: &'a mut Stream,
    buffers: &'a mut Buffers,
    copies: Copies,
}

struct Maps {
    /// Layers write to these by turns.
    alternating: [Buffer<f32>; 2],
    /// The final pointwise outputs of the last three stages, which the levels start from.
    stages: [Buffer<f32>; 3],
    /// The output of the next coarser level's lateral unit.
    coarser: Buffer<f32>,
}

impl Backend for NetworkOnCuda {
    fn batch_pixels(&self) -> usize {
        BATCH_PIXELS
    }

    fn load(&self, frame: Frame, copying: Copying, search: Search) -> Result<()> {
        self.streams.run_on(frame, |stream, buffers| {
            let copies = upload(stream, frame, copying.halvings, &mut buffers.pixels)?;
            if copying.brightens {
                self.kernels.brighten(stream, &copies, &buffers.pixels, &mut buffers.peaks)?;
            }
            self.kernels.halve(stream, &copies, &buffers.pixels)?;
            search(&mut Loaded { backend: self, stream, buffers, copies })?;
            if buffers.pixels.capacity() > MAX_KEPT_BYTES {
                buffers.pixels = Buffer::new(stream)?;
            }
            Ok(())
        })
    }
}

impl Scanner for Loaded<'_> {
    fn scan(&mut self, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>> {
        let Self { backend, stream, buffers: Buffers { pixels, layouts, maps, hits, .. }, copies } =
            self;
        let layouts = layouts.load(stream, plan, || lay_out(plan, copies))?;
        hits.collect(stream, hits::check_count, |stream, hits| {
            plan.batches.iter().try_for_each(|batch| {
                let tiles = &plan.tiles[batch.clone()];
                // SAFETY: the layouts are those of this plan, and of copies of this size.
                let batch = unsafe { backend.kernels.batch(stream, layouts, batch.start, tiles) };
                backend.run(&batch, copies, pixels, maps, least_logit, hits)
            })
        })
    }

    fn scan_sheet(&mut self, sheet: &Sheet, least_logit: f32) -> Result<Vec<Hit>> {
        let Self { backend, stream, buffers, copies } = self;
        let Buffers { pixels, sheet: painted, sheet_layouts: layouts, maps, hits, .. } = buffers;
        let as_image = Copies::new(sheet.size, copies.channels, 0);
        stream.upload(&lay_out_sheet(sheet, copies), layouts)?;
        // SAFETY: the layouts are those of this sheet, and of these copies.
        unsafe { backend.kernels.paint(stream, sheet, layouts, copies, pixels, painted) }?;
        hits.collect(stream, hits::check_count, |stream, hits| {
            // SAFETY: the first layout is that of the sheet's one tile.
            let batch = unsafe { backend.kernels.batch(stream, layouts, 0, &sheet.plan.tiles) };
            backend.run(&batch, &as_image, painted, maps, least_logit, hits)
        })
    }
}

impl NetworkOnCuda {
    pub fn new(gpu: &Gpu, network: &Network) -> Result<Self> {
        let buffers = |stream: &Stream| {
            let map = || Buffer::new(stream);
            Ok(Buffers {
                pixels: Buffer::new(stream)?,
                layouts: CachedBuffer::new(stream)?,
                peaks: Buffer::new(stream)?,
                sheet: Buffer::new(stream)?,
                sheet_layouts: Buffer::new(stream)?,
                maps: Maps {
                    alternating: [map()?, map()?],
                    stages: [map()?, map()?, map()?],
                    coarser: map()?,
                },
                hits: List::new(stream)?,
            })
        };
        Ok(Self {
            kernels: Kernels::new(gpu)?,
            network: network.stored(|values| Table::new(gpu, values))?,
            streams: StreamPool::new(gpu, buffers),
        })
    }

    fn run(
        &self,
        batch: &Batch,
        copies: &Copies,
        pixels: &Buffer<u8>,
        Maps { alternating: [a, b], stages: [c8, c16, c32], coarser }: &mut Maps,
        least_logit: f32,
        hits: ListPtr<Hit>,
    ) -> Result<()> {
        use Between::*;
        let units = &self.network.stages;
        let map = batch.stem(&self.network, copies, pixels, a)?;
        let map = batch.link(map, Nothing, &units[1][1], b)?;
        let map = batch.link(map, Nothing, &units[1][2], a)?;
        let map = batch.link(map, Nothing, &units[1][3], b)?;
        let c8 = batch.link(batch.link(map, Pool, &units[2][0], a)?, Nothing, &units[2][1], c8)?;
        let c16 = batch.link(batch.link(c8, Pool, &units[3][0], a)?, Nothing, &units[3][1], c16)?;
        let c32 =
            batch.link(batch.link(c16, Pool, &units[4][0], a)?, Nothing, &units[4][1], c32)?;

        let levels = self.network.levels.iter().zip([c8, c16, c32]).enumerate();
        for (index, (level, stage)) in levels.rev() {
            let add = if index < 2 { Add(coarser) } else { Nothing };
            let lateral = batch.link(stage, add, &level.lateral, a)?;
            let keep = if index > 0 { Keep(coarser) } else { Nothing };
            let head = match &level.tower {
                Some(tower) => {
                    batch.link(batch.link(lateral, keep, tower, b)?, Nothing, &level.head, a)?
                }
                None => batch.link(lateral, keep, &level.head, b)?,
            };
            batch.find_hits(head, least_logit, hits)?;
        }
        Ok(())
    }
}

/// Puts the frame at the start of `pixels`, with room for its copies after it.
fn upload(
    stream: &mut Stream,
    frame: Frame,
    halvings: usize,
    pixels: &mut Buffer<u8>,
) -> Result<Copies> {
    let mut make_room = |channels| {
        let copies = Copies::new(frame.size(), channels, halvings);
        pixels.reserve(copies.bytes()).map(|()| copies)
    };
    match frame {
        Frame::Host(image) => {
            let image = Pixels::of(image);
            let copies = make_room(image.channels)?;
            stream.upload(&image.bytes, pixels).map(|()| copies)
        }
        Frame::Cuda(frame) => {
            let copies = make_room(frame.channels())?;
            frame.copy_to(stream, pixels).map(|()| copies)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::yunet::made_up::{
        assert_equals_reference, assert_sheets_equal_reference, assert_tiles_change_nothing,
    };

    fn open(network: &Arc<Network>) -> Box<dyn Backend> {
        Box::new(NetworkOnCuda::new(&Gpu::open(0).unwrap(), network).unwrap())
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn equals_the_reference() {
        assert_equals_reference(24, |network| vec![open(network)]);
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn sheets_equal_the_reference() {
        assert_sheets_equal_reference(40, open);
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn tiles_change_nothing() {
        assert_tiles_change_nothing(open);
    }
}
