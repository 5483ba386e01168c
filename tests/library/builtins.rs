//! The cascades inside the library.

use haarscan::{Cascade, Kind, Size};

use crate::samples::assert_fails;

#[test]
fn every_file_in_assets_is_built_in() {
    let names = std::fs::read_dir("assets/cascades").unwrap().filter_map(|entry| {
        Some(entry.unwrap().file_name().to_str()?.strip_suffix(".xml.gz")?.to_owned())
    });
    let kinds: Vec<Kind> =
        names.map(|name| Cascade::builtin(&name).unwrap().summary().kind).collect();
    let count = |kind| kinds.iter().filter(|&&other| other == kind).count();
    assert_eq!((count(Kind::Haar), count(Kind::Lbp)), (17, 5));
    assert_eq!(Cascade::builtin_names().count(), kinds.len());
}

#[test]
fn summaries_count_what_the_files_hold() {
    for (name, window, counts) in [
        ("frontalface_alt2", Size::new(20, 20), [20, 1047, 2094, 0]),
        ("eye_tree_eyeglasses", Size::new(20, 20), [30, 851, 2553, 577]),
        ("license_plate_rus_16stages", Size::new(64, 16), [16, 91, 91, 0]),
        ("lbp_silverware", Size::new(12, 80), [16, 130, 130, 0]),
    ] {
        let summary = Cascade::builtin(name).unwrap().summary();
        assert_eq!(summary.window, window);
        assert_eq!(
            [summary.stages, summary.trees, summary.features, summary.tilted_features],
            counts
        );
    }
}

#[test]
fn the_error_for_an_unknown_name_lists_the_known_ones() {
    assert_fails(
        Cascade::builtin("face"),
        r#""face" is not a built-in cascade; those are frontal"#,
    );
}
