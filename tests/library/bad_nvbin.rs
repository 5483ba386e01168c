//! NVBIN files with a fault.

use crate::samples::{NEW_LAYOUT, assert_refused, loaded};

// These are byte offsets in the sample, which has one stage, two roots and one inner node.
const STAGE: usize = 42;
const STUMP: usize = STAGE + 8;
const ROOT: usize = STUMP + 16;
const RECTS: usize = STUMP + 3 * 16;

fn sample() -> Vec<u8> {
    loaded(NEW_LAYOUT).to_nvbin().unwrap()
}

fn patched(offset: usize, word: u32) -> Vec<u8> {
    let mut file = sample();
    file[offset..][..4].copy_from_slice(&word.to_le_bytes());
    file
}

#[test]
fn the_length_must_be_right() {
    let file = sample();
    for length in 4..file.len() {
        assert_refused(&file[..length], "broken NVBIN: it ends");
    }
    assert_refused([file, vec![0]].concat(), "155 bytes, but its stated length is 154");
}

#[test]
fn the_header_must_agree_with_the_file() {
    assert_refused(patched(0, 2), "version is 2");
    assert_refused(patched(0, u32::MAX), "version is 4294967295");
    assert_refused(patched(20, 4), "4 trees but only 3 nodes");
    assert_refused(patched(32, 2), "the window is 2x10");
    // Each of these counts would give the right length if sums wrapped at 32 bits.
    for (offset, count) in [(16, 1 + (1 << 29)), (24, 3 + (1 << 28)), (28, 7 + (1 << 29))] {
        assert_refused(patched(offset, count), "its counts take");
    }
}

#[test]
fn indices_must_be_in_range() {
    assert_refused(patched(STAGE + 4, 3), "the trees of stage 0");
    assert_refused(patched(STAGE + 4, 0xffff_ffff), "the trees of stage 0");
    assert_refused(patched(STUMP, 0x6200_0006), "the rectangles of node 0");
    assert_refused(patched(STUMP, 0x6400_0000), "1 to 3 rectangles, not 4");
    assert_refused(patched(ROOT + 12, 3), "node 1 links to node 3, which is out of range");
    assert_refused(patched(ROOT + 12, 1), "cycle");
    assert_refused(patched(RECTS, 0x0a0d_0000), "outside the 12x10 window");
}

#[test]
fn numbers_must_be_finite() {
    for offset in [STAGE, STUMP + 4, STUMP + 8, RECTS + 4] {
        assert_refused(patched(offset, f32::NAN.to_bits()), "not a finite number");
    }
}

#[test]
fn a_file_of_roots_alone_is_explained() {
    let mut file = patched(24, 2);
    file.drain(ROOT + 16..RECTS);
    file[4] -= 16;
    assert_refused(file, "only the roots of its trees");
}
