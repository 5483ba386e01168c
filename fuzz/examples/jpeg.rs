//! JPEG: the search for damage, what the host packs for a GPU's decoder, metadata and rare
//! sampling.

#![no_main]

use haarscan::FileFormat;
use haarscan::fuzzing::{Baseline, Parcel, Piece};
use haarscan_fuzz::{check, try_image};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file, pack);
    if FileFormat::from_signature(file) == Some(FileFormat::Jpeg) {
        check(file, try_image);
    }
});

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
