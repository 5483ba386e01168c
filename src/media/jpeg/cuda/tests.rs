//! Run the ignored tests on a machine with a GPU: `cargo test -- --ignored`.

use super::made_up::Generator;
use super::*;
use crate::compute::Frame;
use crate::media::{DecodeOptions, Photo};

const FILES: usize = 400;

fn packs(jpeg: &[u8]) -> bool {
    read_headers(jpeg, true)
        .is_some_and(|(file, _)| PackedFile::pack(&file, &mut Vec::new()).is_some())
}

/// Returns how many of the `files` the GPU takes, both for grey and for colour. Asserts that those
/// get the CPU's pixels, and that the CPU finds no fault with them.
fn count_decoded_on_gpu(files: impl Iterator<Item = Vec<u8>>) -> usize {
    let gpu = Gpu::open(0).unwrap();
    let (on_gpu, streams) = (JpegOnCuda::new(&gpu).unwrap(), StreamPool::new(&gpu, Buffer::new));
    let download = |frame: DeviceFrame| {
        let bytes = streams.run_on(Frame::Cuda(frame), |stream, buffer| {
            frame.copy_to(stream, buffer)?;
            stream.download(buffer, 0..frame.size().area() * frame.channels())
        });
        (frame.size(), bytes.unwrap())
    };
    let is_taken = |(index, jpeg): &(usize, Vec<u8>)| {
        [false, true].into_iter().all(|colour| {
            let options = DecodeOptions { colour, ..DecodeOptions::default() };
            let Ok(Some(found)) = on_gpu.decode(jpeg, colour, |_, _| Ok(()), download) else {
                return false;
            };
            let photo = Photo::from_bytes(jpeg, options)
                .unwrap_or_else(|error| panic!("file {index}: {error}"));
            assert_eq!(photo.warning(), None, "file {index}");
            let expected = (photo.image().size(), photo.searched.as_bytes().to_vec());
            assert!(found == expected, "file {index}, of {}, colour {colour}", expected.0);
            true
        })
    };
    files.enumerate().filter(is_taken).count()
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn sound_files_get_the_cpus_pixels() {
    let mut generator = Generator::new();
    assert_eq!(count_decoded_on_gpu((0..FILES).map(|_| generator.sound())), FILES);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn damaged_files_are_refused_or_get_the_cpus_pixels() {
    let mut generator = Generator::new();
    let taken = count_decoded_on_gpu((0..4 * FILES).map(|_| generator.damaged()));
    assert!((FILES / 4..2 * FILES).contains(&taken), "{taken} were taken");
}

#[test]
fn every_sound_file_is_sent_to_the_gpu() {
    let mut generator = Generator::new();
    assert!((0..FILES / 4).all(|_| packs(&generator.sound())));
}

#[test]
fn a_cut_or_unusual_file_is_left_to_the_cpu() {
    let jpeg = std::fs::read("tests/data/photos/huffman.jpg").unwrap();
    assert!(packs(&jpeg));
    assert!(packs(&[&jpeg, &b"a trailer"[..]].concat()));
    assert!((0..jpeg.len()).all(|length| !packs(&jpeg[..length])));
    let (start, end) = jpeg.split_at(jpeg.len() - 10);
    assert!(!packs(&[start, b"\xFF\xD0", end].concat()));
    assert!(!packs(&[&jpeg[..2], b"stray", &jpeg[2..]].concat()));
    assert!(!packs(&std::fs::read("tests/data/photos/arithmetic.jpg").unwrap()));
    assert!(!packs(&std::fs::read("tests/data/faults/declares-16000x16000.jpg").unwrap()));
}

#[test]
fn the_pieces_of_any_file_lie_within_its_data() {
    let (mut generator, mut bytes, mut packed) = (Generator::new(), Vec::new(), 0);
    for jpeg in (0..FILES).map(|_| generator.damaged()) {
        let Some(parts) =
            Baseline::read(&jpeg).and_then(|file| PackedFile::pack(&file, &mut bytes))
        else {
            continue;
        };
        let pieces: Vec<abi::Piece> =
            bytemuck::pod_collect_to_vec(&bytes[parts.pieces..parts.tables]);
        for piece in &pieces {
            assert!(piece.start < piece.end);
            assert!(piece.end as usize / 8 + 19 <= parts.pieces);
        }
        assert_eq!(pieces[0].begins_interval, 1);
        assert!(pieces[pieces.len() - 1].blocks_at_end > 0);
        packed += 1;
    }
    assert!(packed > FILES / 4, "{packed}");
}
