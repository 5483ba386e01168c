//! [`Detector`], which joins models, settings and a device to search images.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::auto::Auto;
use super::parts::{self, Part};
use super::{Cascade, Device, Findings, SearchOption};
use crate::compute::cpu::threads::{Control, Threads};
use crate::compute::cuda::DeviceFrame;
use crate::compute::{Frame, Stop, drop_without_waiting};
use crate::media::{DecodeOptions, JpegOnCuda, Photo};
use crate::models::Prepared;
use crate::types::{Detection, Error, Image, Result, Settings, Size};

/// Searches images. Share one between threads, or clone it: their calls overlap on the device.
///
/// Dropping a detector does not wait for what it began in the background, such as compiling a
/// kernel. The CUDA driver cannot be left in the middle of that, so on Linux the wait comes when
/// the thread that dropped it ends, or exits the process.
#[derive(Clone)]
pub struct Detector {
    shared: Arc<Shared>,
    settings: Settings,
    max_pixels: u64,
    pub(crate) control: Control,
}

/// What detectors that differ only in their settings have in common.
struct Shared {
    cascades: Vec<Cascade>,
    device: Device,
    /// This is `None` only while `Shared` is being dropped.
    prepared: Option<Box<dyn Prepared>>,
    /// The GPU's decoder, loaded for the first file that could use it, or `None` if loading failed.
    jpeg_decoder: OnceLock<Option<JpegOnCuda>>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        drop_without_waiting((self.prepared.take(), self.jpeg_decoder.take()));
    }
}

impl Detector {
    /// A detector for the model that [`Cascade::named`] gives, with the default settings, on
    /// [`Device::Auto`].
    pub fn named(model: impl AsRef<Path>) -> Result<Self> {
        Self::new(&[Cascade::named(model)?], &Settings::default(), Device::Auto)
    }

    /// Prepares `cascades` for `device`. Fails if the settings do not suit them or the device, or
    /// if a setting that no cascade [supports](Cascade::supports) is not at its default.
    ///
    /// Models of any kinds may search together, and each takes the settings that it supports.
    pub fn new(cascades: &[Cascade], settings: &Settings, device: Device) -> Result<Self> {
        check(cascades, settings)?;
        let prepared = match device {
            Device::Auto => {
                let (cascades, settings) = (cascades.to_vec(), settings.clone());
                Box::new(Auto::new(move |device| prepare(&cascades, &settings, device))?)
            }
            _ => prepare(cascades, settings, device)?,
        };
        if log::log_enabled!(log::Level::Info) {
            log::info!("searching on {device}: {}", device.describe()?);
        }
        let shared = Shared {
            cascades: cascades.to_vec(),
            device,
            prepared: Some(prepared),
            jpeg_decoder: OnceLock::new(),
        };
        let (settings, max_pixels) = (settings.clone(), DecodeOptions::default().max_pixels);
        Ok(Self { shared: shared.into(), settings, max_pixels, control: Control::default() })
    }

    /// A detector with other settings, which shares this one's device, kernels and memory.
    ///
    /// This is cheap enough to call for each image. A kernel is loaded only for the first use of
    /// another [`Settings::pyramid`], and a table only for the first use of another number of soft
    /// scales. The geometry of a search is kept for the last 16 pairs of settings and image size,
    /// and worked out again for others.
    ///
    /// Fails for the settings that [`Detector::new`] refuses.
    ///
    /// ```
    /// # use haarscan::{Cascade, Detector, Device, Settings};
    /// let faces = Cascade::builtin("frontalface_alt2")?;
    /// let quick = Detector::new(&[faces], &Settings::default(), Device::Auto)?;
    /// let thorough = quick.with_settings(&Settings::thorough())?;
    /// assert!(thorough.settings().mirror);
    /// assert!(!quick.settings().mirror);
    /// # Ok::<(), haarscan::Error>(())
    /// ```
    pub fn with_settings(&self, settings: &Settings) -> Result<Self> {
        check(&self.shared.cascades, settings)?;
        self.prepared().load(settings)?;
        Ok(Self { settings: settings.clone(), ..self.clone() })
    }

    /// The same detector, scanning on the CPU with `threads` instead of rayon's current pool. So
    /// does a [`Batch`](crate::Batch) that is made from it.
    pub fn with_threads(&self, threads: &Threads) -> Self {
        let mut detector = self.clone();
        detector.control.threads = Some(threads.clone());
        detector
    }

    /// The same detector, whose searches fail with [`Error::Cancelled`] once `stop` is requested.
    /// A Haar or LBP search on the CPU stops after its current tile. Any other runs to its end.
    pub fn with_stop(&self, stop: &Stop) -> Self {
        let mut detector = self.clone();
        detector.control.stop = Some(stop.clone());
        detector
    }

    /// The same detector, with this [limit](DecodeOptions::max_pixels) on the files that it reads.
    pub fn with_max_pixels(&self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self.clone() }
    }

    /// The settings that it searches with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How to decode a file to the pixels that the `haarscan` command would search.
    pub fn decode_options(&self) -> DecodeOptions {
        let colour = self.shared.cascades.iter().any(Cascade::needs_colour);
        DecodeOptions { colour, max_pixels: self.max_pixels, ..DecodeOptions::default() }
    }

    /// Decodes an image file to the pixels that it searches, and to the [picture](Photo::picture)
    /// for blurring, cropping or annotating. An error names the file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Photo> {
        Photo::open(path, DecodeOptions { picture: true, ..self.decode_options() })
    }

    /// Decodes and searches an image file, as `haarscan detect` does. An error names the file.
    pub fn detect_file(&self, path: impl AsRef<Path>) -> Result<Findings> {
        let photo = Photo::open(&path, self.decode_options())?;
        self.find(&photo).map_err(|error| error.about(path.as_ref().display()))
    }

    /// The objects in a photo, with its size and its warnings.
    pub fn find(&self, photo: &Photo) -> Result<Findings> {
        let on_gpu = |file: &[u8], colour| self.search_jpeg(file, colour, |_, _| Ok(()));
        self.check_colour(photo.lacks_colour())?;
        let detections = match photo.search_on_gpu(on_gpu) {
            Some((_, detections)) => detections,
            None => self.detect(photo.image())?,
        };
        Ok(Findings::new(photo, detections))
    }

    /// Its models, in the order that [`Detection::cascade`] counts them.
    pub fn cascades(&self) -> &[Cascade] {
        &self.shared.cascades
    }

    /// Opens a GPU and specialises its kernels now, and waits until that is done. Otherwise it
    /// happens in the background once a run proves long. Other threads may search meanwhile.
    pub fn warm_up(&self) {
        self.prepared().warm_up(&self.settings);
    }

    /// The objects in `image`: largest first, then from the top, then from the left.
    ///
    /// A model that needs colour refuses a [`Photo`] whose colours were left out of its decoding.
    pub fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        self.check_colour(image.lacks_colour)?;
        self.detect_frame(image.into())
    }

    fn check_colour(&self, image_lacks_colour: bool) -> Result<()> {
        if image_lacks_colour && self.decode_options().colour {
            let fault = "the photo was decoded as grey, but the model needs its colours; decode it \
                         with the detector's `decode_options()`";
            return Err(Error::Image(fault.to_owned()));
        }
        Ok(())
    }

    /// The objects in `image`, in the order that OpenCV's `CascadeClassifier` gives on one thread:
    /// by their first windows, from the smallest scale up and then row by row.
    ///
    /// With a model that is neither Haar nor LBP, the order is that of [`Detector::detect`].
    pub fn detect_in_opencv_order(&self, image: Image) -> Result<Vec<Detection>> {
        let has_order = self.shared.cascades.iter().all(|cascade| cascade.model.has_opencv_order());
        match has_order && !self.settings.largest {
            true => self.detect_unsorted(image.into()),
            false => self.detect(image),
        }
    }

    fn detect_unsorted(&self, frame: Frame) -> Result<Vec<Detection>> {
        let found = self.control.run(|| self.prepared().detect(frame, &self.settings))?;
        self.control.check().and(Ok(found))
    }

    fn detect_frame(&self, frame: Frame) -> Result<Vec<Detection>> {
        let mut found = self.detect_unsorted(frame)?;
        found.sort_by(Detection::order);
        if self.settings.largest {
            found.truncate(1);
        }
        Ok(found)
    }

    /// Fails, with the reason, if the device can no longer search. Call it after an
    /// [`Error::Device`] to learn whether more than that one image is lost. [`Device::Auto`] always
    /// has the CPU left.
    pub fn check_device(&self) -> Result<()> {
        self.shared.device.open()?.check()
    }

    /// Decodes and searches a JPEG `file` on the GPU, and returns its upright size and its objects.
    /// Returns `None` if there is no such GPU, or after any failure. The caller then decodes the
    /// file on the CPU, so that an error is the same on every device.
    pub(crate) fn search_jpeg(
        &self,
        file: &[u8],
        colour: bool,
        reserve: impl FnOnce(Size, u64) -> Result<()>,
    ) -> Option<(Size, Vec<Detection>)> {
        let gpu = self.prepared().gpu()?;
        let load = || {
            JpegOnCuda::new(gpu).inspect_err(|why| log::info!("decoding on the CPU: {why}")).ok()
        };
        let search =
            |frame: DeviceFrame| Some((frame.size(), self.detect_frame(Frame::Cuda(frame)).ok()?));
        let decoder = self.shared.jpeg_decoder.get_or_init(load).as_ref()?;
        decoder.decode(file, colour, reserve, search).ok().flatten().flatten()
    }

    /// The memory that searching an image of this size takes, besides its pixels.
    pub(crate) fn working_bytes(&self, image: Size) -> u64 {
        let parts = Part::all(&self.shared.cascades);
        parts.iter().map(|part| part.working_bytes(image, &self.settings)).max().unwrap_or(0)
    }

    fn prepared(&self) -> &dyn Prepared {
        self.shared.prepared.as_deref().expect("it is taken only when no detector is left")
    }
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Detector")
            .field("cascades", &self.shared.cascades)
            .field("device", &self.shared.device)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

fn check(cascades: &[Cascade], settings: &Settings) -> Result<()> {
    settings.check()?;
    Part::all(cascades).iter().try_for_each(|part| part.check(settings))?;
    SearchOption::check_all(cascades, settings)
}

pub(super) fn prepare(
    cascades: &[Cascade],
    settings: &Settings,
    device: Device,
) -> Result<Box<dyn Prepared>> {
    let prepared = parts::prepare(cascades, &device.open()?)?;
    prepared.load(settings)?;
    Ok(prepared)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;
    use crate::compute::Background;

    /// A fake back end that starts to "compile" once it has searched, as a GPU's does.
    struct Compiling(Background<()>);

    impl Prepared for Compiling {
        fn detect(&self, _: Frame, _: &Settings) -> Result<Vec<Detection>> {
            self.0.poll();
            Ok(Vec::new())
        }
    }

    #[test]
    fn dropping_does_not_wait_for_a_compile() {
        let ((started, has_started), (finish, may_finish)) = (mpsc::channel(), mpsc::channel());
        let compile = Background::new(Duration::ZERO, move || {
            started.send(()).unwrap();
            may_finish.recv_timeout(Duration::from_secs(60)).unwrap_or_default()
        });
        let shared = Shared {
            cascades: Vec::new(),
            device: Device::Cpu,
            prepared: Some(Box::new(Compiling(compile))),
            jpeg_decoder: OnceLock::new(),
        };
        let detector = Detector {
            shared: shared.into(),
            settings: Settings::default(),
            max_pixels: 1,
            control: Control::default(),
        };
        while has_started.try_recv().is_err() {
            detector.detect(Image::grey(1, 1, &[0]).unwrap()).unwrap();
        }
        drop(detector);
        assert!(finish.send(()).is_ok(), "the compile had ended when `drop` returned");
    }
}
