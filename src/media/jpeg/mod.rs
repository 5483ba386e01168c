//! JPEG: decoding on the CPU or a GPU, encoding, and copying a file with only some blocks changed.

mod arithmetic;
mod block;
pub mod cuda;
mod cursor;
mod damage;
mod decode;
mod draft;
mod encode;
mod frame;
mod huffman;
mod metadata;
mod original;
mod padding;
mod rare_sampling;
mod scan;
pub mod segments;
mod splice;
mod walk;

pub use cuda::JpegOnCuda;
pub use decode::{decode, decode_chunk, reserve_ahead};
pub use draft::Draft;
pub use encode::{encode, encode_in_part};
pub use original::Original;
