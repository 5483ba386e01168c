//! Run these on a machine with a GPU: `cargo test -- --ignored`.

use super::{Buffer, Gpu, StreamPool};
use crate::types::{Error, Result};

/// Values that fill the staging memory several times, and then a part of it.
fn values() -> Vec<u32> {
    (0..5_000_001u32).map(|index| index.wrapping_mul(2_654_435_761)).collect()
}

fn pool() -> StreamPool<Buffer<u32>> {
    StreamPool::new(&Gpu::open(0).unwrap(), Buffer::new)
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn values_come_back_as_they_were_uploaded() {
    let values = values();
    let back = pool().run(|stream, buffer| {
        stream.upload(&values, buffer)?;
        stream.download(buffer, 5..values.len())
    });
    assert!(back.unwrap() == values[5..]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
#[should_panic = "another stream's"]
fn a_buffer_cannot_be_used_on_another_stream() {
    let pool = pool();
    pool.run(|_, buffer| pool.run(|other, _| other.upload(&[1], buffer))).unwrap();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_error_with_copies_in_flight_leaves_the_gpu_usable() {
    let (pool, values) = (pool(), values());
    for _ in 0..20 {
        let failed: Result<()> = pool.run(|stream, buffer| {
            stream.upload(&values, buffer)?;
            buffer.reserve(1 << 40)
        });
        assert!(matches!(failed, Err(Error::Device(cause)) if cause.contains("free memory")));
    }
    let back = pool.run(|stream, buffer| {
        stream.upload(&values, buffer)?;
        stream.download(buffer, 0..100)
    });
    assert_eq!(back.unwrap(), values[..100]);
}
