//! Many images at once: each thread takes one from file to findings, and results keep their order.

mod evaluate;
mod pipeline;
mod search;
mod worker;

pub use pipeline::Results;
pub use search::Batch;
pub use worker::Worker;
