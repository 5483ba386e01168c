//! Haar and LBP cascades.

mod backend;
pub mod cascade;
mod check;
pub mod cpu;
pub mod cuda;
pub mod files;
mod group;
mod integrals;
pub mod limits;
#[cfg(test)]
mod made_up;
pub mod plan;
#[cfg(test)]
mod reference;
mod rules;
pub mod search;
mod skip_rule;

use backend::{Backend, Hit, OnHits};
pub use rules::Rules;
use skip_rule::is_skipped;
