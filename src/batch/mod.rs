//! Many images at once: each thread takes one from file to record, and records keep their order.

mod pipeline;
mod search;

pub use pipeline::{Ending, Sink, run};
pub use search::Search;
