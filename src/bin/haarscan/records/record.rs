//! What is known of one image once it is done.

use haarscan::{Detection, Findings};

use crate::input::Origin;

pub struct Record {
    pub origin: Origin,
    /// The error is a message for the user.
    pub outcome: Result<Findings, String>,
}

/// The kinds of object that a run tells apart: one for each cascade, or one for all if pooled.
#[derive(Clone)]
pub struct Classes {
    names: Vec<String>,
    /// Whether every detection comes with them.
    pub have_landmarks: bool,
}

impl Classes {
    pub fn new(cascades: Vec<String>, pooled: bool, have_landmarks: bool) -> Self {
        Self { names: if pooled { vec![cascades.join("+")] } else { cascades }, have_landmarks }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The detection's place in [`Classes::names`].
    pub fn index(&self, detection: &Detection) -> usize {
        if self.names.len() > 1 { detection.cascade } else { 0 }
    }

    /// The detection's class, if there are several.
    pub fn label(&self, detection: &Detection) -> Option<&str> {
        (self.names.len() > 1).then(|| self.names[detection.cascade].as_str())
    }
}
