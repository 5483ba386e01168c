//! The words that every layer shares.

pub mod error;
pub mod geometry;
pub mod image;
pub mod settings;
