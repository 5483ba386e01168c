//! One thread's way from a source to its findings.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Batch, Findings};
use crate::compute::Frame;
use crate::compute::cuda::DeviceFrame;
use crate::decode::{Budget, Decoded, Decoder, Photo, Source};
use crate::detect::Detector;
use crate::types::Result;

pub struct Worker {
    detector: Detector,
    decoder: Decoder,
    decoded_on_gpu: Arc<AtomicU64>,
}

impl Worker {
    pub fn new(batch: &Batch, budget: Arc<Budget>) -> Self {
        let estimator = batch.detector.clone();
        let decoder =
            Decoder::within(budget, batch.decoding, move |size| estimator.working_bytes(size));
        Self {
            detector: batch.detector.clone(),
            decoder,
            decoded_on_gpu: batch.decoded_on_gpu.clone(),
        }
    }

    /// Lets other threads use the last image's part of the budget.
    pub fn release(&mut self) {
        self.decoder.release();
    }

    /// What `then` makes of the findings and the pixels.
    pub fn search_then<T>(
        &mut self,
        source: Source,
        then: impl FnOnce(&Photo, Findings) -> T,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        self.search_photo(photo, then)
    }

    /// Decodes on the GPU if the file and the detector allow it.
    pub fn search(&mut self, source: Source) -> Result<Findings> {
        let detector = &self.detector;
        let on_gpu = |file: &[u8], decoder: &mut Decoder| {
            let search = |frame: DeviceFrame| findings(detector, Frame::Cuda(frame), None);
            // After any failure the CPU decodes, so an error is the same on every device.
            detector.jpeg_decoder(decoder.options())?.decode(file, decoder, search).ok()??.ok()
        };
        match self.decoder.decode_unless(source, on_gpu)? {
            Decoded::Photo(photo) => self.search_photo(photo, |_, findings| findings),
            Decoded::Elsewhere(findings) => {
                self.decoded_on_gpu.fetch_add(1, Ordering::Relaxed);
                Ok(findings)
            }
        }
    }

    fn search_photo<T>(
        &mut self,
        photo: Photo,
        then: impl FnOnce(&Photo, Findings) -> T,
    ) -> Result<T> {
        let value = then(&photo, findings(&self.detector, photo.image().into(), photo.warning())?);
        self.decoder.recycle(photo);
        Ok(value)
    }
}

fn findings(detector: &Detector, frame: Frame, warning: Option<&str>) -> Result<Findings> {
    let (size, warning) = (frame.size(), warning.map(str::to_owned));
    Ok(Findings { size, detections: detector.detect_frame(frame)?, warning })
}
