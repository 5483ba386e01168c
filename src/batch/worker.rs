//! One thread's way from a source to its findings.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Batch, Findings};
use crate::compute::Frame;
use crate::compute::cuda::DeviceFrame;
use crate::detect::Detector;
use crate::media::{Budget, Decoded, Decoder, Photo, Source};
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

    /// What `work` makes of the pixels.
    pub fn with_photo<T>(
        &mut self,
        source: Source,
        work: impl FnOnce(&Photo) -> Result<T>,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        let made = work(&photo);
        self.decoder.recycle(photo);
        made
    }

    /// Decodes on the GPU if the file and the detector allow it.
    pub fn search(&mut self, source: Source) -> Result<Findings> {
        let detector = &self.detector;
        let on_gpu = |file: &[u8], decoder: &mut Decoder| {
            let search = |frame: DeviceFrame| {
                let size = Frame::Cuda(frame).size();
                detector.detect_frame(Frame::Cuda(frame)).map(|detections| (size, detections))
            };
            // After any failure the CPU decodes, so an error is the same on every device.
            detector.jpeg_decoder(decoder.options())?.decode(file, decoder, search).ok()??.ok()
        };
        match self.decoder.decode_unless(source, on_gpu)? {
            Decoded::Photo(photo) => {
                let findings = Findings::new(&photo, self.detector.detect(photo.image())?);
                self.decoder.recycle(photo);
                Ok(findings)
            }
            Decoded::Elsewhere((size, detections), warning) => {
                self.decoded_on_gpu.fetch_add(1, Ordering::Relaxed);
                Ok(Findings { size, detections, warning })
            }
        }
    }
}
