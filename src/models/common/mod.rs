//! What models have in common. Nothing here knows of any one of them.

pub mod bilinear;
pub mod hits;
pub mod region;
#[cfg(test)]
pub mod seeded;
pub mod storage;
pub mod suppress;
pub mod tiles;
pub mod view;
