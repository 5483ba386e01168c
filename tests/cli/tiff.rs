//! TIFF files that are built byte by byte: unusual, unsupported, damaged or raw ones.

use crate::scratch::{Scratch, fault, sample};

type Tags<'a> = [(u16, &'a [u16])];

/// A little-endian TIFF of 16-bit tags and `data`, which starts at offset 8. It is one strip of
/// 4x2 grey pixels, unless the tags say otherwise.
fn tiff(data: &[u8], tags: &Tags) -> Vec<u8> {
    let length = [data.len() as u16];
    let defaults: &Tags =
        &[(256, &[4]), (257, &[2]), (258, &[8]), (262, &[1]), (273, &[8]), (279, &length)];
    let mut arrays = Vec::new();
    let mut directory = ((tags.len() + defaults.len()) as u16).to_le_bytes().to_vec();
    for &(tag, values) in tags.iter().chain(defaults) {
        let offset = (8 + data.len() + arrays.len()) as u16;
        let [low, high] = match *values {
            [only] => [only, 0],
            [first, second] => [first, second],
            _ => [offset, 0],
        };
        directory
            .extend([tag, 3, values.len() as u16, 0, low, high].map(u16::to_le_bytes).concat());
        arrays.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    let start = ((8 + data.len() + arrays.len()) as u32).to_le_bytes();
    [b"II*\0", &start[..], data, &arrays, &directory, &[0; 4]].concat()
}

/// The samples that haarscan decodes from a [`tiff`] of this `data` and these `tags`.
fn read(data: &[u8], tags: &Tags) -> Vec<u8> {
    let scratch = Scratch::new();
    scratch.write("a.tif", tiff(data, tags));
    scratch.pixels("a.tif").into_bytes()
}

#[test]
fn shallow_and_odd_depths_are_scaled() {
    assert_eq!(
        read(&[0x01, 0xF0, 0x23, 0x40], &[(256, &[3]), (258, &[4])]),
        [0, 17, 255, 34, 51, 68]
    );
    assert_eq!(read(&[0b0001_1011], &[(257, &[1]), (258, &[2]), (262, &[0])]), [255, 170, 85, 0]);
    assert_eq!(read(&[0x12, 0x3F, 0xED], &[(256, &[2]), (257, &[1]), (258, &[12])]), [0x12, 0xFE]);
}

#[test]
fn subsampled_ycbcr_shares_its_chroma() {
    let blocks = [10, 20, 50, 60, 128, 128, 76, 76, 76, 76, 85, 255];
    let rgb = read(&blocks, &[(262, &[6]), (277, &[3]), (530, &[2, 2])]);
    assert_eq!(
        [&rgb[..9], &rgb[12..21]],
        [[10, 10, 10, 20, 20, 20, 254, 0, 0], [50, 50, 50, 60, 60, 60, 254, 0, 0]]
    );
}

#[test]
fn colours_are_searched_as_stored_whatever_their_alpha() {
    let tags = |kind| [(256, &[1][..]), (257, &[1]), (262, &[2]), (277, &[4]), (338, kind)];
    assert_eq!(read(&[10, 20, 30, 51], &tags(&[2])), [10, 20, 30, 51]);
    assert_eq!(read(&[10, 20, 30, 51], &tags(&[1])), [50, 100, 150, 51]);
    assert_eq!(read(&[10, 20, 30, 51], &tags(&[0])), [10, 20, 30]);
}

#[test]
fn what_is_not_read_is_refused_in_plain_words() {
    let scratch = Scratch::new();
    let cases: [(&Tags, _); 8] = [
        (&[(262, &[8])], "TIFF with Lab colours"),
        (&[(262, &[32845]), (259, &[34676])], "TIFF with LogLuv"),
        (&[(339, &[2])], "TIFF with signed samples"),
        (&[(259, &[50000])], "TIFF with Zstandard compression"),
        (&[(262, &[32803])], "raw files"),
        (&[(254, &[1]), (271, &[65])], "raw files"),
        (&[(257, &[200])], "ends early"),
        (&[(322, &[65520]), (323, &[65520])], "--max-pixels"),
    ];
    for (tags, cause) in cases {
        scratch.write("a.tif", tiff(&[0; 8], tags));
        scratch.fails(1, "detect a.tif", cause);
    }
    scratch.write("a.NEF", tiff(&[0; 8], &[]));
    scratch.fails(1, "detect a.NEF", "does not read raw files");
    scratch.write("a.tif", fault("frames-raw.dng"));
    scratch.fails(1, "detect a.tif", "does not read raw files");
    scratch.fails(1, "detect a.tif --all-frames", "does not read raw files");
}

#[test]
fn samples_that_8_bits_cannot_show_are_worth_a_warning() {
    let scratch = Scratch::new();
    for (sample, format) in [(200f32.to_le_bytes(), 3), (200u32.to_le_bytes(), 1)] {
        scratch.write("a.tif", tiff(&sample.repeat(8), &[(258, &[32]), (339, &[format])]));
        scratch.ok_saying("detect a.tif", "taken for black or white");
    }
}

#[test]
fn a_damaged_byte_never_causes_an_internal_error() {
    let scratch = Scratch::new();
    for name in
        ["bilevel-g3-2d-lsb", "palette-big-endian", "small-alpha-tiles", "small-jpeg-ycbcr-tiles"]
    {
        let file = sample(&format!("{name}.tif"));
        for at in file.len().saturating_sub(400)..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 1 << (at % 8);
            scratch.write(&format!("in/{name}-{at}.tif"), damaged);
        }
    }
    let run = scratch.run("detect in --max-pixels 100000");
    assert_eq!(run.code, 1, "{}", run.stderr);
    assert!(!run.stderr.contains("internal error"), "{}", run.stderr);
}

#[test]
fn slices_that_are_not_pages_get_a_warning() {
    let scratch = Scratch::new();
    let stack = |description: &[u8]| {
        let text: Vec<_> =
            description.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
        tiff(&[0; 24], &[(270, &text)])
    };
    scratch.write("a.tif", stack(b"ImageJ=1\nimages=3\n"));
    scratch.ok_saying("detect a.tif", "only the first slice");
    scratch.ok_saying("detect a.tif --all-frames", "only the first slice");
    scratch.write("a.tif", stack(b"ImageJ=1\nimages=1\n"));
    scratch.ok("detect a.tif");
}

#[test]
fn strips_that_reuse_far_more_data_than_the_file_has_are_refused() {
    let scratch = Scratch::new();
    let (offsets, lengths) = ([8; 12_000], [60_000; 12_000]);
    let tags: &Tags =
        &[(257, &[12_000]), (259, &[32773]), (278, &[1]), (273, &offsets), (279, &lengths)];
    scratch.write("a.tif", [tiff(&[0; 8], tags), vec![0; 60_000]].concat());
    scratch.fails(1, "detect a.tif", "a.tif: cannot decode the TIFF data: it points to far more");
}

#[test]
fn a_page_after_too_many_previews_is_not_lost_in_silence() {
    let scratch = Scratch::new();
    for previews in [64, 65] {
        let mut file = tiff(&[0; 8], &[(254, &[0])]);
        let page = file[u16::from_le_bytes([file[4], file[5]]).into()..].to_vec();
        let preview = [&page[..10], &[1], &page[11..]].concat();
        for directory in std::iter::repeat_n(&preview, previews).chain([&page]) {
            let end = file.len();
            file[end - 4..].copy_from_slice(&(end as u32).to_le_bytes());
            file.extend(directory);
        }
        scratch.write("a.tif", file);
        match previews {
            64 => scratch.ok_saying("detect a.tif", "--all-frames"),
            _ => scratch.fails(1, "detect a.tif", "over 64 previews"),
        };
    }
}
