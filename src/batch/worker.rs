//! [`Worker`], which takes one source at a time from its file to its findings.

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
    /// The bytes of the current job's findings, which stand for the memory that its result holds.
    result_bytes: u64,
}

impl Worker {
    pub(super) fn new(
        detector: Detector,
        workspace: Workspace,
        decoded_on_gpu: Arc<AtomicU64>,
    ) -> Self {
        let decoder = Decoder::with_workspace(workspace);
        Self { detector, decoder, decoded_on_gpu, result_bytes: 0 }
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
        let findings = match self.decoder.decode_or_delegate(source, on_gpu)? {
            Decoded::Photo(photo) => {
                let findings = self.detector.find(&photo)?;
                self.recycle(photo);
                findings
            }
            Decoded::Delegated((size, detections), warning) => {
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

    /// Searches with `find` instead of the batch's detector, and returns what `then` makes of the
    /// photo and its findings. Memory is still reserved as if for the batch's detector.
    pub fn find_then<T>(
        &mut self,
        source: Source,
        find: impl FnOnce(&Photo) -> Result<Findings>,
        then: impl FnOnce(&Photo, Findings) -> T,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        let result = find(&photo).map(|findings| then(&photo, self.counted(findings)));
        self.recycle(photo);
        result
    }

    /// Decodes `source`, and returns what `job` makes of the photo.
    pub(crate) fn with_photo<T>(
        &mut self,
        source: Source,
        job: impl FnOnce(&Photo) -> Result<T>,
    ) -> Result<T> {
        let photo = self.decoder.decode(source)?;
        let result = job(&photo);
        self.recycle(photo);
        result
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

    /// Adds the memory of `findings` to the current job's, and returns them.
    fn counted(&mut self, findings: Findings) -> Findings {
        self.result_bytes += (findings.detections.capacity() * size_of::<Detection>()) as u64;
        findings
    }
}
