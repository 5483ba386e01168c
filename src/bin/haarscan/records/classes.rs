//! The names that a run gives to what it finds.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use haarscan::{Detection, Detector, Object};

/// The kinds of object that a run tells apart: one for each label, or else for each model. Pooled
/// cascades count as one.
#[derive(Clone)]
pub struct Classes {
    models: Vec<Arc<str>>,
    /// One for each model, or none. Two may be the same.
    pub labels: Vec<Arc<str>>,
    /// The name of each class.
    pub names: Vec<Arc<str>>,
    /// Whether every detection comes with landmarks.
    pub have_landmarks: bool,
}

impl Classes {
    /// `models` are the names of the detector's, as they were given.
    pub fn new(detector: &Detector, models: &[PathBuf], labels: &[String]) -> Result<Self> {
        let models: Vec<_> = models.iter().map(|name| name.display().to_string()).collect();
        let models = if detector.settings().pool { vec![models.join("+")] } else { models };
        let shared = |names: &[String]| Vec::from_iter(names.iter().map(|name| Arc::from(&**name)));
        let (models, labels, mut seen) = (shared(&models), shared(labels), HashSet::new());
        let mut names = if labels.is_empty() { models.clone() } else { labels.clone() };
        names.retain(|name| seen.insert(Arc::clone(name)));
        ensure!(
            [0, models.len()].contains(&labels.len()) || (names.len(), models.len()) == (1, 1),
            "--label is given once for each -c, or once with --pool"
        );
        Ok(Self { models, labels, names, have_landmarks: detector.is_network() })
    }

    /// The same detection, given to the first model if the cascades are pooled.
    pub fn merged(&self, mut detection: Detection) -> Detection {
        detection.cascade = detection.cascade.min(self.models.len() - 1);
        detection
    }

    /// With the name of its model if there are several, and any label.
    pub fn object(&self, detection: Detection) -> Object {
        let (model, mut object) = (self.merged(detection).cascade, Object::from(detection));
        object.cascade = (self.models.len() > 1).then(|| self.models[model].clone());
        object.label = self.labels.get(model).cloned();
        object
    }

    /// The place of its class among the names.
    pub fn index(&self, object: &Object) -> usize {
        let name = object.label.as_ref().or(object.cascade.as_ref());
        self.names.iter().position(|class| Some(class) == name).unwrap_or(0)
    }
}
