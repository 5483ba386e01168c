//! Works on many images at once. Each thread takes one image all the way from its file to its
//! findings, and the results are returned in the order of their sources.

mod evaluate;
mod pipeline;
mod search;
mod worker;

pub use pipeline::Results;
pub use search::Batch;
pub use worker::Worker;
