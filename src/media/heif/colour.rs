//! Colours that a file describes by the code points of ITU-T H.273, in place of an ICC profile.

use std::ffi::c_int;

use moxcms::ColorProfile;

use super::library::Nclx;

const PRIMARIES_BT2020: c_int = 9;
const PRIMARIES_DISPLAY_P3: c_int = 12;
const TRANSFER_PQ: c_int = 16;
const TRANSFER_HLG: c_int = 18;

/// A profile for the 8-bit samples that [`narrowing_table`] gives. `None` stands for sRGB.
pub fn icc_profile(nclx: Nclx) -> Option<Vec<u8>> {
    let wide = match nclx.primaries {
        PRIMARIES_BT2020 => ColorProfile::new_bt2020(),
        PRIMARIES_DISPLAY_P3 => ColorProfile::new_display_p3(),
        _ => return None,
    };
    let mut profile = wide.encode().ok()?;
    // In place of the present time, so that a picture is the same bytes in every run.
    profile[24..36].copy_from_slice(&[2022u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).concat());
    Some(profile)
}

pub fn is_hdr(nclx: Nclx) -> bool {
    [TRANSFER_PQ, TRANSFER_HLG].contains(&nclx.transfer)
}

/// The 8-bit sample for each one of so many `bits`. HDR looks flat and grey as it stands, so it
/// is mapped to an ordinary display's range.
pub fn narrowing_table(bits: u32, nclx: Option<Nclx>) -> Vec<u8> {
    let levels = 0..1u32 << bits;
    let Some(nclx) = nclx.filter(|&it| is_hdr(it)) else {
        return levels.map(|level| (level >> (bits - 8)) as u8).collect();
    };
    let to_light = if nclx.transfer == TRANSFER_PQ { pq_to_light } else { hlg_to_light };
    let top = f64::from(levels.end - 1);
    levels.map(|level| to_display(to_light(f64::from(level) / top))).collect()
}

/// By ITU-R BT.2100. Light is 1 for white paper, which BT.2408 puts at 203 cd/m².
fn pq_to_light(signal: f64) -> f64 {
    let root = libm::pow(signal, 1.0 / 78.84375);
    let ratio = (root - 0.8359375).max(0.0) / (18.8515625 - 18.6875 * root);
    libm::pow(ratio, 1.0 / 0.1593017578125) * 10_000.0 / 203.0
}

/// The same, on a display of 1,000 cd/m².
fn hlg_to_light(signal: f64) -> f64 {
    let scene = match signal <= 0.5 {
        true => signal * signal / 3.0,
        false => (libm::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12.0,
    };
    libm::pow(scene, 1.2) * 1000.0 / 203.0
}

/// Rolls the highlights off, and applies sRGB's curve.
fn to_display(light: f64) -> u8 {
    const KNEE: f64 = 0.7;
    let excess = (light - KNEE).max(0.0);
    let light = light.min(KNEE) + excess / (1.0 + excess / (1.0 - KNEE));
    let signal =
        if light < 0.0031308 { 12.92 * light } else { 1.055 * libm::pow(light, 1.0 / 2.4) - 0.055 };
    (255.0 * signal).round() as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_levels_of_bt_2408_come_out_as_grey_card_and_white() {
        for (to_light, grey, white) in
            [(pq_to_light as fn(_) -> _, 0.38, 0.58), (hlg_to_light, 0.38, 0.75)]
        {
            assert!(
                (to_light(white) - 1.0).abs() < 0.01
                    && (to_light(grey) - 26.0 / 203.0).abs() < 0.01
            );
            assert_eq!(to_display(to_light(0.0)), 0);
            assert!(to_display(to_light(1.0)) > 250);
        }
    }
}
