//! What Haar and LBP cascades keep on a processor from one call to the next.

use std::sync::Arc;

use super::cascade::StagedCascade;
use super::search::{LoadedCascades, Search};
use super::{Backend, Method, Rules};
use crate::compute::cuda::Gpu;
use crate::compute::{Cache, Frame};
use crate::models::Prepared;
use crate::types::{Detection, Pyramid, Result, Settings, Size};

type OpenBackend = dyn Fn(&[Rules]) -> Result<Box<dyn Backend>> + Send + Sync;

pub struct PreparedHaar {
    cascades: Vec<Arc<StagedCascade>>,
    gpu: Option<Gpu>,
    open_backend: Box<OpenBackend>,
    /// The method is the only setting that changes a back end's kernels or tables.
    loaded: Cache<Method, LoadedCascades>,
    searches: Cache<(Size, Settings), Search>,
}

impl PreparedHaar {
    pub fn new(
        cascades: Vec<Arc<StagedCascade>>,
        gpu: Option<Gpu>,
        open_backend: impl Fn(&[Rules]) -> Result<Box<dyn Backend>> + Send + Sync + 'static,
    ) -> Self {
        let open_backend = Box::new(open_backend);
        Self { cascades, gpu, open_backend, loaded: Cache::default(), searches: Cache::default() }
    }

    fn loaded(&self, pyramid: Pyramid) -> Result<Arc<LoadedCascades>> {
        self.loaded.get_or_make(pyramid.into(), || {
            let rules = self.cascades.iter().map(|cascade| Rules::new(cascade.clone(), pyramid));
            let rules = rules.collect::<Result<Vec<_>>>()?;
            Ok(LoadedCascades { backend: (self.open_backend)(&rules)?, rules })
        })
    }
}

impl Prepared for PreparedHaar {
    fn load(&self, settings: &Settings) -> Result<()> {
        self.loaded(settings.pyramid).map(drop)
    }

    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let search = self.searches.get_or_make((frame.size(), settings.clone()), || {
            Search::new(self.loaded(settings.pyramid)?, frame.size(), settings)
        })?;
        search.run(frame)
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    fn warm_up(&self, settings: &Settings) {
        if let Ok(loaded) = self.loaded(settings.pyramid) {
            loaded.backend.warm_up();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::models::haar::files::builtin;
    use crate::models::haar::reference::Reference;
    use crate::types::{Image, Rect};

    #[test]
    fn other_settings_reuse_the_back_end() {
        let opened = Arc::new(AtomicUsize::new(0));
        let counter = opened.clone();
        let prepared = PreparedHaar::new(vec![builtin("frontalface_alt")], None, move |rules| {
            counter.fetch_add(1, SeqCst);
            Ok(Box::new(Reference(rules.to_vec())))
        });
        let opened_after = |settings: Settings| {
            prepared.detect(Image::grey(30, 30, &[0; 900]).unwrap().into(), &settings).unwrap();
            opened.load(SeqCst)
        };
        let integral = |pixel_step| Pyramid::Integral { pixel_step };
        let regions = vec![Rect::new(0, 0, 15, 15)];
        assert_eq!(opened_after(Settings::default()), 1);
        assert_eq!(opened_after(Settings { regions, equalize: true, ..Settings::thorough() }), 1);
        assert_eq!(opened_after(Settings { pyramid: integral(1), ..Settings::default() }), 2);
        assert_eq!(opened_after(Settings { pyramid: integral(2), ..Settings::default() }), 2);
        assert_eq!(opened_after(Settings { min_neighbors: 9, ..Settings::default() }), 2);
    }
}
