//! Seeded JPEG files for tests, which vary in every way that a baseline file can.

use jpeg_encoder::{ColorType, Encoder, QuantizationTableType, SamplingFactor};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Generator(TestRng);

impl Generator {
    pub fn new() -> Self {
        Self(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn sound(&mut self) -> Vec<u8> {
        let longest = [6, 40, 300, 1200][self.below(4)];
        let [width, height] = [(); 2].map(|()| 1 + self.below(longest));
        let (colour, channels) =
            if self.below(5) == 0 { (ColorType::Luma, 1) } else { (ColorType::Rgb, 3) };
        let pixels = self.pixels(width, height, channels);

        let mut jpeg = Vec::new();
        let mut encoder = Encoder::new(&mut jpeg, [5, 50, 75, 90, 100][self.below(5)]);
        use SamplingFactor::*;
        encoder.set_sampling_factor([F_1_1, F_2_1, F_1_2, F_2_2][self.below(4)]);
        encoder.set_restart_interval([0, 0, 0, 1, 7, 300][self.below(6)]);
        // With optimised tables, this encoder would give each of several components its own scan,
        // and with restart markers it would leave out codes that it needs.
        let may_optimise = channels == 1 && encoder.restart_interval().is_none();
        encoder.set_optimized_huffman_tables(may_optimise);
        if self.below(4) == 0 {
            let mut steps = || {
                QuantizationTableType::Custom([(); 64].map(|()| 1 + self.below(120) as u16).into())
            };
            encoder.set_quantization_tables(steps(), steps());
        }
        let orientation = [1 + self.below(8) as u8];
        let exif =
            [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &orientation, &[0; 7]].concat();
        if self.below(2) == 0 {
            encoder.add_exif_metadata(&exif).unwrap();
        }
        encoder.encode(&pixels, width as u16, height as u16, colour).unwrap();
        jpeg
    }

    pub fn damaged(&mut self) -> Vec<u8> {
        let mut jpeg = self.sound();
        let at = if self.below(3) == 0 {
            2 + self.below(jpeg.len().min(700) - 2)
        } else {
            self.below(jpeg.len())
        };
        let span = at..jpeg.len().min(at + 1 + self.below(40));
        match self.below(6) {
            0 => jpeg.truncate(at),
            1 => drop(jpeg.drain(span)),
            2 => jpeg[span].fill(0),
            3 => jpeg.insert(at, self.below(256) as u8),
            _ => jpeg[at] ^= 1 << self.below(8),
        }
        jpeg
    }

    /// Bands of ramps, flat grey and harsh edges, with some noise or none.
    fn pixels(&mut self, width: usize, height: usize, channels: usize) -> Vec<u8> {
        let (noise, band) = ([1, 8, 60, 256][self.below(4)], 1 + self.below(200));
        let mut sample = |index: usize| {
            let (x, y, channel) =
                (index / channels % width, index / channels / width, index % channels);
            let base = match y / band % 3 {
                0 => x * (channel + 1) + y,
                1 => return 90,
                _ => (x / 3 + y / 5 + channel) % 2 * 255,
            };
            (base + self.below(noise)) as u8
        };
        (0..width * height * channels).map(&mut sample).collect()
    }
}
