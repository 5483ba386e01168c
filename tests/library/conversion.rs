//! Writing XML and NVBIN, and reading them back.

use haarscan::{Cascade, Kind};
use proptest::prelude::*;
use sha2::{Digest, Sha256};

use crate::samples::{
    LBP, NEW_LAYOUT, STUMP, assert_fails, assert_same_cascade, edited, loaded, with_trees,
};

#[test]
fn nvbin_is_byte_for_byte_what_ncv_writes() {
    for (name, ncv_hash) in [
        ("frontalface_alt", "7226855251018f14dbda3fb4e6d7cbc4816973aa879b6a5ac3ed1236c8726c33"),
        ("frontalface_alt2", "8a78b7caa7ac4f21f0fad897a68e60a4c4594774d9339b3cf7352d4fb972193e"),
        ("frontalface_default", "0a24ff5afd47a2adbca05ef434abfdd872e1c324155bfdf632d2c095a0d4cba9"),
    ] {
        let file = Cascade::builtin(name).unwrap().to_nvbin().unwrap();
        let hash: String = Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hash, ncv_hash, "{name}");
    }
}

/// The cascade's debug output, which shows the whole model and does not use the writers under test.
fn debug_text(cascade: &Cascade) -> String {
    format!("{cascade:?}")
}

#[test]
fn every_builtin_survives_the_round_trip() {
    for name in Cascade::builtin_names() {
        let original = Cascade::builtin(name).unwrap();
        let halfway = match original.summary().kind {
            Kind::Haar => loaded(original.to_nvbin().unwrap()),
            _ => original.clone(),
        };
        assert!(
            debug_text(&loaded(halfway.to_xml().unwrap())) == debug_text(&original),
            "{name} changed"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_finite_number_survives_xml(bits in 0..f32::INFINITY.to_bits()) {
        let number = f64::from(f32::from_bits(bits));
        let original = loaded(edited(NEW_LAYOUT, "0.75", &format!("{number:e}")));
        prop_assert_eq!(debug_text(&loaded(original.to_xml().unwrap())), debug_text(&original));
    }
}

#[test]
fn any_tilted_node_sets_the_header_flag() {
    assert_eq!(Cascade::builtin("smile").unwrap().to_nvbin().unwrap()[40..42], [1, 1]);
}

#[test]
fn the_encoding_of_2011_is_read() {
    let mut file = loaded(NEW_LAYOUT).to_nvbin().unwrap();
    for node in file[50..][..3 * 16].chunks_mut(16) {
        for (leaf_flag, top_of_child) in [(0x40, 11), (0x20, 15)] {
            if node[3] & leaf_flag == 0 {
                node[top_of_child] |= 0x40;
            }
            node[3] &= !leaf_flag;
        }
    }
    assert_same_cascade(file, NEW_LAYOUT);
}

#[test]
fn a_third_rectangle_of_no_weight_is_left_out_of_any_format() {
    let mut file = loaded(NEW_LAYOUT).to_nvbin().unwrap();
    let third_weight = 50 + 3 * 16 + 4 * 8 + 4;
    file[third_weight..][..4].fill(0);
    let cascade = loaded(file);
    assert_eq!(cascade.to_nvbin().unwrap().len(), loaded(NEW_LAYOUT).to_nvbin().unwrap().len() - 8);
    assert_eq!(debug_text(&loaded(cascade.to_xml().unwrap())), debug_text(&cascade));
}

#[test]
fn what_nvbin_cannot_hold_is_refused() {
    assert_fails(loaded(LBP).to_nvbin(), "cannot hold LBP");
    let wide = edited(NEW_LAYOUT, "<width>12", "<width>300");
    assert_fails(
        loaded(edited(&wide, "0 5 12 5", "256 5 12 5")).to_nvbin(),
        "rectangle 256 5 12 5",
    );
    assert_fails(loaded(with_trees(STUMP, 65_536)).to_nvbin(), "over 65535 trees");
}
