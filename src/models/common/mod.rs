//! What models share.

pub mod hits;
pub mod region;
pub mod storage;
pub mod suppress;
pub mod view;
