//! JPEG: the search for damage, what the host packs for a GPU's decoder, metadata, rare samplings,
//! and copies that change a part of the file.

#![no_main]

use haarscan::fuzzing::{Baseline, PackedFile, Piece};
use haarscan::{Detection, FileFormat, Photo, Rect, annotate};
use haarscan_fuzz::{check, options, try_image};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    check(file, pack);
    if FileFormat::from_signature(file) == Some(FileFormat::Jpeg) {
        check(file, try_image);
        check(file, copy);
    }
});

/// A copy must be a sound file of the same size.
fn copy(jpeg: &[u8]) {
    let mut options = options(jpeg);
    options.picture = true;
    let Ok(photo) = Photo::from_bytes(jpeg, options) else { return };
    let size = photo.size();
    let rect = Rect::new(size.width as i32 / 2, size.height as i32 / 2, 30, 30);
    let Ok(copy) = annotate(&photo, &[Detection::new(rect, 1.0)], &[]).encode("copy.jpg") else {
        return;
    };
    let copy = Photo::from_bytes(&copy, options).unwrap();
    assert_eq!((copy.size(), copy.warning()), (size, None));
}

fn pack(jpeg: &[u8]) {
    let mut bytes = Vec::new();
    let Some(file) = Baseline::read(jpeg) else { return };
    let Some(packed) = PackedFile::pack(&file, &mut bytes) else { return };
    let pieces = bytes[packed.pieces..].chunks(size_of::<Piece>()).take(packed.piece_count);
    for piece in pieces.map(bytemuck::pod_read_unaligned::<Piece>) {
        // A kernel reads a code and three words past a piece's end.
        assert!(piece.start <= piece.end && piece.end as usize / 8 + 16 <= packed.pieces);
    }
}
