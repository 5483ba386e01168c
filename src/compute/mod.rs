//! Processors, and the tools for keeping them busy. Nothing here knows of any model.

mod background;
mod cache;
mod container;
pub mod cpu;
pub mod cuda;
mod list_slots;
mod memory;
pub mod opencl;
mod processor;
mod stop;

pub use background::{Background, drop_without_waiting};
pub use cache::{ByAddress, Cache, Pool};
pub use container::container_limit;
pub use memory::{
    Budget, Reservation, ensure_memory, fit_to_container, release_freed_memory_early,
};
pub use processor::{Frame, Processor};
pub use stop::Stop;
