//! What is known of one image once it is done.

use haarscan::{Detection, Findings};

use crate::input::Origin;

pub struct Record {
    pub origin: Origin,
    /// The error is a message for the user.
    pub outcome: Result<Findings, String>,
}

/// The kinds of object that a run tells apart: one for each label, or else for each cascade.
/// Pooled cascades count as one.
#[derive(Clone)]
pub struct Classes {
    cascades: Vec<String>,
    /// One for each cascade, or none. Two may be the same.
    labels: Vec<String>,
    names: Vec<String>,
    /// Whether every detection comes with them.
    pub have_landmarks: bool,
}

impl Classes {
    pub fn new(cascades: Vec<String>, pooled: bool, have_landmarks: bool) -> Self {
        let cascades = if pooled { vec![cascades.join("+")] } else { cascades };
        Self { names: cascades.clone(), cascades, labels: Vec::new(), have_landmarks }
    }

    /// `None` unless there is a label for each class, or none at all.
    pub fn labelled(self, labels: &[String]) -> Option<Self> {
        if labels.is_empty() {
            return Some(self);
        }
        let firsts = labels.iter().enumerate().filter(|&(at, label)| !labels[..at].contains(label));
        let names: Vec<_> = firsts.map(|(_, label)| label.clone()).collect();
        let is_one_pooled_class = names.len() == 1 && self.cascades.len() == 1;
        let fits = labels.len() == self.cascades.len() || is_one_pooled_class;
        fits.then(|| Self { labels: labels.to_vec(), names, ..self })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn are_named(&self) -> bool {
        !self.labels.is_empty()
    }

    /// The detection's place in [`Classes::names`].
    pub fn index(&self, detection: &Detection) -> usize {
        let by_label =
            self.label(detection).and_then(|label| self.names.iter().position(|it| it == label));
        by_label.unwrap_or(self.cascade_index(detection))
    }

    /// The cascade that found it, if there are several.
    pub fn cascade(&self, detection: &Detection) -> Option<&str> {
        (self.cascades.len() > 1).then(|| self.cascades[detection.cascade].as_str())
    }

    /// What the user has called its class.
    pub fn label(&self, detection: &Detection) -> Option<&str> {
        self.labels.get(self.cascade_index(detection)).map(String::as_str)
    }

    fn cascade_index(&self, detection: &Detection) -> usize {
        if self.cascades.len() > 1 { detection.cascade } else { 0 }
    }
}
