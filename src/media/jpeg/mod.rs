//! JPEG.

pub mod cuda;
mod cursor;
mod damage;
mod decode;
mod encode;
mod frame;
mod metadata;
mod rare_sampling;
pub mod segments;

pub use cuda::JpegOnCuda;
pub use decode::{decode, decode_chunk, reserve_ahead};
pub use encode::encode;
