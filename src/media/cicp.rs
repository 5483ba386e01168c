//! Colour spaces that a file describes by the code points of ITU-T H.273 instead of an ICC profile,
//! and tone mapping from HDR to sRGB.

use std::sync::LazyLock;

use moxcms::{CicpProfile, ColorProfile, LocalizableString, MatrixCoefficients, ProfileText};

const UNSPECIFIED: u8 = 2;
/// The primaries that viewers treat as sRGB's: BT.709, unspecified, and those of older television.
const USUAL_PRIMARIES: [u8; 5] = [1, UNSPECIFIED, 5, 6, 7];
const TRANSFER_LINEAR: u8 = 8;
const TRANSFER_SRGB: u8 = 13;
const TRANSFER_PQ: u8 = 16;
const TRANSFER_HLG: u8 = 18;
/// The steps in the table from linear light to sRGB. Even near black, a step is under one level.
const LIGHT_STEPS: usize = 8192;

/// Coding-independent code points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cicp {
    pub primaries: u8,
    pub transfer: u8,
}

impl Cicp {
    /// Looks up ffmpeg's names. Any that needs no conversion counts as unspecified.
    pub fn from_names(primaries: &str, transfer: &str) -> Self {
        let primaries = match primaries {
            "bt2020" => 9,
            "smpte431" => 11,
            "smpte432" => 12,
            _ => UNSPECIFIED,
        };
        let transfer = match transfer {
            "linear" => TRANSFER_LINEAR,
            "smpte2084" => TRANSFER_PQ,
            "arib-std-b67" => TRANSFER_HLG,
            _ => UNSPECIFIED,
        };
        Self { primaries, transfer }
    }

    pub fn is_hdr(self) -> bool {
        [TRANSFER_PQ, TRANSFER_HLG].contains(&self.transfer)
    }

    /// An ICC profile for this colour space. Returns `None` for sRGB, and also for HDR, which a
    /// [`ToneMap`] converts to sRGB.
    pub fn icc_profile(self) -> Option<Vec<u8>> {
        let is_usual =
            USUAL_PRIMARIES.contains(&self.primaries) && self.transfer != TRANSFER_LINEAR;
        (!is_usual && !self.is_hdr()).then(|| encode_profile(self.profile()?))?
    }

    fn profile(self) -> Option<ColorProfile> {
        let or = |code, usual| if code == UNSPECIFIED { usual } else { code };
        let mut profile = ColorProfile::new_srgb();
        profile.update_rgb_colorimetry_from_cicp(CicpProfile {
            color_primaries: or(self.primaries, 1).try_into().ok()?,
            transfer_characteristics: or(self.transfer, TRANSFER_SRGB).try_into().ok()?,
            matrix_coefficients: MatrixCoefficients::Identity,
            full_range: true,
        });
        Some(profile)
    }
}

/// Serialises a `profile` that was made by changing the sRGB one.
pub fn encode_profile(mut profile: ColorProfile) -> Option<Vec<u8>> {
    let name = LocalizableString::new("en".into(), "US".into(), "The source's RGB".into());
    (profile.description, profile.cicp) = (Some(ProfileText::Localizable(vec![name])), None);
    let mut bytes = profile.encode().ok()?;
    // A fixed creation date replaces the present time, so that every run writes the same bytes.
    bytes[24..36].copy_from_slice(&[2022u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).concat());
    Some(bytes)
}

/// Converts HDR samples, which would otherwise look flat and grey, to 8-bit sRGB.
pub struct ToneMap {
    /// The linear light of each sample value.
    light: Vec<f32>,
    to_srgb: [[f32; 3]; 3],
    /// The sRGB level of each step of linear light.
    srgb_levels: &'static [u8],
}

impl ToneMap {
    /// A tone map for samples with this number of `bits`. Returns `None` unless they are HDR.
    pub fn new(cicp: Cicp, bits: u32) -> Option<Self> {
        static SRGB_LEVELS: LazyLock<Vec<u8>> = LazyLock::new(|| {
            (0..=LIGHT_STEPS).map(|step| srgb_level(step as f64 / LIGHT_STEPS as f64)).collect()
        });
        let to_light = match cicp.transfer {
            TRANSFER_PQ => pq_to_light,
            TRANSFER_HLG => hlg_to_light,
            _ => return None,
        };
        let (top, srgb) = ((1u32 << bits) - 1, ColorProfile::new_srgb());
        let source = cicp.profile().unwrap_or_else(ColorProfile::new_bt2020);
        Some(Self {
            light: (0..=top)
                .map(|level| to_light(f64::from(level) / f64::from(top)) as f32)
                .collect(),
            to_srgb: source.transform_matrix(&srgb).v.map(|row| row.map(|part| part as f32)),
            srgb_levels: &SRGB_LEVELS,
        })
    }

    /// Converts one pixel. Highlights are rolled off, so white paper stays a little under white.
    pub fn apply(&self, rgb: [u16; 3]) -> [u8; 3] {
        const KNEE: f32 = 0.7;
        let [red, green, blue] =
            rgb.map(|level| self.light[usize::from(level).min(self.light.len() - 1)]);
        self.to_srgb.map(|row| {
            let light = row[0] * red + row[1] * green + row[2] * blue;
            let excess = (light - KNEE).max(0.0);
            let light = light.min(KNEE) + excess / (1.0 + excess / (1.0 - KNEE));
            self.srgb_levels[((light * LIGHT_STEPS as f32 + 0.5) as usize).min(LIGHT_STEPS)]
        })
    }

    /// Converts RGB or RGBA pixels that have 8 bits a sample.
    pub fn apply_in_place(&self, samples: &mut [u8], channels: usize) {
        for rgb in samples.chunks_mut(channels).filter_map(|pixel| pixel.first_chunk_mut()) {
            *rgb = self.apply(rgb.map(u16::from));
        }
    }
}

/// Decodes a PQ signal as ITU-R BT.2100 defines it. The result is 1 for white paper, which BT.2408
/// puts at 203 cd/m².
fn pq_to_light(signal: f64) -> f64 {
    let root = libm::pow(signal, 1.0 / 78.84375);
    let ratio = (root - 0.8359375).max(0.0) / (18.8515625 - 18.6875 * root);
    libm::pow(ratio, 1.0 / 0.1593017578125) * 10_000.0 / 203.0
}

/// Decodes an HLG signal to the scale of [`pq_to_light`], for a display of 1,000 cd/m².
fn hlg_to_light(signal: f64) -> f64 {
    let scene = match signal <= 0.5 {
        true => signal * signal / 3.0,
        false => (libm::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12.0,
    };
    libm::pow(scene, 1.2) * 1000.0 / 203.0
}

fn srgb_level(light: f64) -> u8 {
    let signal =
        if light < 0.0031308 { 12.92 * light } else { 1.055 * libm::pow(light, 1.0 / 2.4) - 0.055 };
    (255.0 * signal).round() as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_levels_of_bt_2408_come_out_as_grey_card_and_white() {
        for (transfer, white) in [(TRANSFER_PQ, 0.58), (TRANSFER_HLG, 0.75)] {
            let map = ToneMap::new(Cicp { primaries: 9, transfer }, 10).unwrap();
            let shown =
                [0.0, 0.38, white, 1.0].map(|signal| map.apply([(signal * 1023.0) as u16; 3]));
            for (rgb, expected) in shown.into_iter().zip([0, 100, 237, 254]) {
                assert!(rgb.iter().all(|level| level.abs_diff(expected) <= 2), "{shown:?}");
            }
        }
    }
}
