//! Processors, knowing nothing of models.

pub mod background;
pub mod cache;
pub mod cpu;
pub mod cuda;
pub mod pool;
