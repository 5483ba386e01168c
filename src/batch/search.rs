//! All that is done to one image.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use haarscan::Detector;

use crate::exports::Exports;
use crate::input::{Content, Decoder, Origin, Request, Source};
use crate::records::{Findings, Record};

pub struct Search {
    pub detector: &'static Detector,
    pub request: Request,
    pub exports: Option<Exports>,
}

impl Search {
    /// The record comes only once the image's pictures are in place.
    pub(super) fn record(
        &self,
        Source { origin, content }: Source,
        decoder: &mut Decoder,
    ) -> Record {
        // Whatever a file does to a decoder, it must cost that file only.
        let attempt = AssertUnwindSafe(|| self.findings(&origin, content, decoder));
        let outcome = panic::catch_unwind(attempt).unwrap_or_else(|panic| Err(explain(&*panic)));
        decoder.release();
        Record { origin, outcome }
    }

    fn findings(
        &self,
        origin: &Origin,
        content: Content,
        decoder: &mut Decoder,
    ) -> Result<Findings, String> {
        let photo = decoder.decode(content).map_err(|error| error.to_string())?;
        let image = photo.image().map_err(|error| error.to_string())?;
        let detections = self.detector.detect(image).map_err(|error| error.to_string())?;
        let findings = Findings { size: image.size(), detections, warning: photo.warning };
        if let Some(exports) = &self.exports {
            exports.write(origin, &photo, &findings)?;
        }
        decoder.recycle(photo);
        Ok(findings)
    }
}

fn explain(panic: &(dyn Any + Send)) -> String {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
    format!("internal error: {message}")
}
