//! JPEG: the search for damage, what the host packs for a GPU's decoder, metadata and rare
//! sampling.

#![no_main]
#![expect(dead_code, reason = "the included files also serve the code that launches kernels")]

#[path = "../../src/compute"]
mod compute {
    #[path = "cuda/abi.rs"]
    pub mod cuda;
}

#[path = "../../src/media"]
mod media {
    pub mod jpeg {
        pub mod cuda {
            pub mod abi;
            pub mod baseline;
            pub mod code_table;
            pub mod parcel;
        }
        pub mod end;
        pub mod frame;
        pub mod huffman;
        pub mod restarts;
        pub mod scans;
        pub mod segments;
    }
}

use media::jpeg::cuda::{abi::Piece, baseline::Baseline, parcel::Parcel};
use media::jpeg::{end, restarts, scans};
use haarscan::FileFormat;
use haarscan_fuzz::{check, try_image};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file, find_damage);
    check(file, pack);
    if FileFormat::from_signature(file) == Some(FileFormat::Jpeg) {
        check(file, try_image);
    }
});

fn find_damage(file: &[u8]) {
    std::hint::black_box((restarts::has_wrong_restart(file), scans::has_damaged_scan(file)));
    if !end::ends_early(file) {
        assert!(file.windows(2).any(|pair| pair == [0xFF, 0xD9]));
        assert!(!end::ends_early(&[file, b"trailing data"].concat()));
    }
}

fn pack(jpeg: &[u8]) {
    let mut bytes = Vec::new();
    let Some(file) = Baseline::read(jpeg) else { return };
    let Some(parcel) = Parcel::pack(&file, &mut bytes) else { return };
    let pieces = bytes[parcel.pieces..].chunks(size_of::<Piece>()).take(parcel.piece_count);
    for piece in pieces.map(bytemuck::pod_read_unaligned::<Piece>) {
        // A kernel reads a code and three words past a piece's end.
        assert!(piece.start <= piece.end && piece.end as usize / 8 + 16 <= parcel.pieces);
    }
}
