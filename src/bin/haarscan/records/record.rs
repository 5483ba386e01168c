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
pub struct Classes(Vec<String>);

impl Classes {
    pub fn new(cascades: Vec<String>, pooled: bool) -> Self {
        Self(if pooled { vec![cascades.join("+")] } else { cascades })
    }

    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The detection's place in [`Classes::names`].
    pub fn index(&self, detection: &Detection) -> usize {
        if self.0.len() > 1 { detection.cascade } else { 0 }
    }

    /// The detection's class, if there are several.
    pub fn label(&self, detection: &Detection) -> Option<&str> {
        (self.0.len() > 1).then(|| self.0[detection.cascade].as_str())
    }
}
