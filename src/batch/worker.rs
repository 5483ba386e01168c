//! One thread's way from a source to its findings.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::detect::{Detector, Findings};
use crate::media::{DecodeOptions, Decoded, Decoder, Photo, Source, Workspace};
use crate::types::{Detection, Result};

/// One thread of a [`Batch`](super::Batch), which decodes and searches within the batch's memory.
#[derive(Debug)]
pub struct Worker {
    detector: Detector,
    decoder: Decoder,
    decoded_on_gpu: Arc<AtomicU64>,
    /// The memory of the present job's findings, which its result is taken to hold.
    result_bytes: u64,
}

impl Worker {
    pub(super) fn new(detector: Detector, workspace: Workspace, count: Arc<AtomicU64>) -> Self {
        let decoder = Decoder::within(workspace);
        Self { detector, decoder, decoded_on_gpu: count, result_bytes: 0 }
    }

    /// Searches with the batch's detector. A GPU that searches also decodes, if the file allows it.
    pub fn search(&mut self, source: Source) -> Result<Findings> {
        let detector = &self.detector;
        let on_gpu = |file: &[u8], workspace: &mut Workspace| {
            let DecodeOptions { colour, picture, .. } = workspace.options;
            let suits = !picture && colour == detector.decode_options().colour;
            let reserve = |size, bytes_per_pixel| workspace.reserve_on_gpu(size, bytes_per_pixel);
            suits.then(|| detector.search_jpeg(file, colour, reserve))?
        };
        let findings = match self.decoder.decode_unless(source, on_gpu)? {
            Decoded::Photo(photo) => {
                let findings = self.detector.find(&photo)?;
                self.recycle(photo);
                findings
            }
            Decoded::Elsewhere((size, detections), warning) => {
                self.decoded_on_gpu.fetch_add(1, Ordering::Relaxed);
                let mut findings = Findings {
                    size,
                    detections,
                    suggestions: Vec::new(),
                    warning: None,
                    warnings: Vec::new(),
                };
                findings.warn(warning);
                findings
            }
        };
        Ok(self.counted(findings))
    }

    /// Has `find` stand in for the batch's detector, and returns what `then` makes of the photo and
    /// its findings. Memory is still set aside as the batch's detector would need it.
    pub fn find_then<T>(
        &mut self,
        source: Source,
        find: impl FnOnce(&Photo) -> Result<Findings>,
        then: impl FnOnce(&Photo, Findings) -> T,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        let made = find(&photo).map(|findings| then(&photo, self.counted(findings)));
        self.recycle(photo);
        made
    }

    /// What `job` makes of the photo.
    pub(crate) fn with_photo<T>(
        &mut self,
        source: Source,
        job: impl FnOnce(&Photo) -> Result<T>,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        let made = job(&photo);
        self.recycle(photo);
        made
    }

    fn recycle(&mut self, photo: Photo) {
        self.decoded_on_gpu.fetch_add(photo.was_decoded_on_gpu().into(), Ordering::Relaxed);
        self.decoder.recycle(photo);
    }

    /// Lets other threads use the last image's memory, and returns the bytes of the job's findings.
    pub(super) fn finish(&mut self) -> u64 {
        self.decoder.workspace.release();
        take(&mut self.result_bytes)
    }

    fn counted(&mut self, findings: Findings) -> Findings {
        self.result_bytes += (findings.detections.capacity() * size_of::<Detection>()) as u64;
        findings
    }
}
