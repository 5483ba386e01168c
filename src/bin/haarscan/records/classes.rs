//! The names that a run gives to what it finds.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use haarscan::{Cascade, Detection, Object, Setting};

/// The kinds of object that a run distinguishes. There is one for each label, or without labels,
/// for each model. Pooled cascades count as one model.
#[derive(Clone)]
pub struct Classes {
    /// For each of the detector's cascades, its index in `models`.
    model_indices: Vec<usize>,
    models: Vec<Arc<str>>,
    /// The label of each model, or none at all. Two models may have the same label.
    pub labels: Vec<Arc<str>>,
    /// The name of each class.
    pub names: Vec<Arc<str>>,
    /// The names of the classes whose detections may come with landmarks.
    pub with_landmarks: HashSet<Arc<str>>,
}

impl Classes {
    /// `given` holds the names of the `cascades` as they were typed on the command line.
    pub fn new(
        cascades: &[Cascade],
        given: &[PathBuf],
        pool: bool,
        labels: &[String],
    ) -> Result<Self> {
        let (mut models, mut model_indices, mut pooled) = (Vec::<Vec<_>>::new(), Vec::new(), None);
        for (cascade, name) in cascades.iter().zip(given) {
            let is_pooled = pool && cascade.supports(Setting::Pool);
            let index = if is_pooled { *pooled.get_or_insert(models.len()) } else { models.len() };
            models.resize(models.len().max(index + 1), Vec::new());
            models[index].push(name.display().to_string());
            model_indices.push(index);
        }
        let models: Vec<Arc<str>> = models.iter().map(|names| names.join("+").into()).collect();
        let labels: Vec<Arc<str>> = labels.iter().map(|label| label.as_str().into()).collect();
        let of_models = if labels.is_empty() { &models } else { &labels };
        let (mut names, mut seen) = (of_models.clone(), HashSet::new());
        names.retain(|name| seen.insert(Arc::clone(name)));
        ensure!(
            [0, models.len()].contains(&labels.len()) || (names.len(), models.len()) == (1, 1),
            "--label is given once for each -c, or once for all cascades with --pool"
        );
        let networks =
            cascades.iter().zip(&model_indices).filter(|(cascade, _)| cascade.is_network());
        let with_landmarks = networks.map(|(_, &index)| of_models[index].clone()).collect();
        Ok(Self { model_indices, models, labels, names, with_landmarks })
    }

    /// The same detection, with its model's index instead of its cascade's.
    pub fn with_model_index(&self, mut detection: Detection) -> Detection {
        detection.cascade = self.model_indices[detection.cascade];
        detection
    }

    /// The detection as a record holds it, with any label, and with its model's name if there are
    /// several models.
    pub fn object(&self, detection: Detection) -> Object {
        let (model, mut object) =
            (self.with_model_index(detection).cascade, Object::from(detection));
        object.cascade = (self.models.len() > 1).then(|| self.models[model].clone());
        object.label = self.labels.get(model).cloned();
        object
    }

    /// The index of the object's class in `names`.
    pub fn index(&self, object: &Object) -> usize {
        let name = object.label.as_ref().or(object.cascade.as_ref());
        self.names.iter().position(|class| Some(class) == name).unwrap_or(0)
    }
}
