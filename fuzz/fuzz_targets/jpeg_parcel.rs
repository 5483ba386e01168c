//! What the host makes of a JPEG file for the GPU's decoder.

#![no_main]
#![expect(dead_code, reason = "the included files also serve the code that launches kernels")]

#[path = "../../src/decode/jpeg/cuda/abi.rs"]
mod abi;
#[path = "../../src/decode/jpeg/cuda/baseline.rs"]
mod baseline;
#[path = "../../src/decode/jpeg/cuda/code_table.rs"]
mod code_table;
#[path = "../../src/decode/jpeg/cuda/parcel.rs"]
mod parcel;

#[path = "../../src/compute"]
mod compute {
    #[path = "cuda/abi.rs"]
    pub mod cuda;
}

#[path = "../../src/decode"]
mod decode {
    pub mod jpeg {
        pub mod segments;
    }
}

libfuzzer_sys::fuzz_target!(|jpeg: &[u8]| {
    let mut bytes = Vec::new();
    let Some(file) = baseline::Baseline::read(jpeg) else { return };
    let Some(parcel) = parcel::Parcel::pack(&file, &mut bytes) else { return };
    let pieces = bytes[parcel.pieces..].chunks(size_of::<abi::Piece>()).take(parcel.piece_count);
    for piece in pieces.map(bytemuck::pod_read_unaligned::<abi::Piece>) {
        // A kernel reads a code and three words past a piece's end.
        assert!(piece.start <= piece.end && piece.end as usize / 8 + 16 <= parcel.pieces);
    }
});
