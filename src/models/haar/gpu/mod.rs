//! What the CUDA and the OpenCL back end share: how tiles and cascades lie in a GPU's memory.

pub mod generate;
pub mod layout;
pub mod pack;

use super::{Method, Rules};

/// The form that a whole view is given before it is scanned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ViewForm {
    Pixels,
    Integrals { has_tilted: bool },
}

impl ViewForm {
    /// The form that serves all these cascades, which share a method.
    pub fn for_all(rules: &[Rules]) -> Self {
        match rules.iter().all(|rules| rules.method == Method::Image) {
            true => Self::Pixels,
            false => Self::Integrals { has_tilted: rules.iter().any(|rules| rules.has_tilted) },
        }
    }

    /// Whether this form has everything that a scan with `rules` reads.
    pub fn serves(self, rules: &Rules) -> bool {
        match self {
            Self::Pixels => rules.method == Method::Image,
            Self::Integrals { has_tilted } => {
                rules.method != Method::Image && has_tilted >= rules.has_tilted
            }
        }
    }
}
