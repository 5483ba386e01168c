//! A cascade's first stages as straight-line code, which each back end spells in its own language.
//!
//! Most of a scan's time goes to those stages, and there to loads from shared memory. Here offsets,
//! weights and thresholds are constants, and a corner that several nodes share is loaded once.

mod builds;
mod code;
mod node;
mod stage;

pub use builds::{Build, Builds};
pub use code::{Code, Comparison, Operation, Step, Value};
pub use node::Formula;
pub use stage::sum;
