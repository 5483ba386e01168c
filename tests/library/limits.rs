//! What is too large is refused before it takes much memory.

use haarscan::{Detector, Device, Error, Image, Settings};

use crate::samples::{LBP, NEW_LAYOUT, STUMP, assert_refused, edited, gzipped, loaded, with_trees};

#[test]
fn a_files_size_is_limited_before_and_after_gzip() {
    let mebibyte = vec![b' '; 1 << 20];
    assert_refused(mebibyte.repeat(65), "over 64 MiB");
    assert_refused(gzipped(mebibyte).repeat(1024), "over 64 MiB");
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    crate::samples::assert_fails(haarscan::Cascade::load("/dev/zero"), "over 64 MiB");
}

#[test]
fn the_nesting_and_the_number_of_elements_are_limited() {
    assert_refused(format!("<opencv_storage>{}", "<_>".repeat(64)), "over 64 deep");
    assert_refused(
        format!("<opencv_storage>{}", "<_/>".repeat(2_000_000)),
        "over 2000000 elements",
    );
}

#[test]
fn the_windows_size_is_limited() {
    let with_width = |width| edited(NEW_LAYOUT, "<width>12", &format!("<width>{width}"));
    assert_eq!(loaded(with_width(1024)).summary().window.width, 1024);
    assert_refused(with_width(1025), "a side must be from 3 to 1024");
}

#[test]
fn the_nodes_of_a_tree_are_limited() {
    let chain = |nodes: usize| {
        let rows: String = (1..nodes).map(|next| format!("0 {next} 0 0 ")).collect();
        let leaves = "1 ".repeat(nodes + 1);
        let tree = format!(
            "<_><internalNodes>{rows} 0 0 0 0</internalNodes><leafValues>{leaves}</leafValues></_>"
        );
        with_trees(&tree, 1)
    };
    assert_eq!(loaded(chain(1024)).summary().features, 1024);
    assert_refused(chain(1025), "the limit");
}

#[test]
fn the_nodes_of_a_cascade_are_limited() {
    let largest = loaded(with_trees(STUMP, 100_000));
    assert_eq!(loaded(largest.to_xml().unwrap()).summary().trees, 100_000);
    assert_refused(with_trees(STUMP, 100_001), "over 100000 nodes");
}

#[test]
fn nodes_that_nvbin_stages_share_count_once_for_each_stage() {
    let stages = 50_000u32;
    let mut file = loaded(with_trees(STUMP, 50_000)).to_nvbin().unwrap();
    let copies = file[42..50].repeat(stages as usize);
    file.splice(42..50, copies);
    let length = file.len() as u32;
    file[4..8].copy_from_slice(&length.to_le_bytes());
    file[16..20].copy_from_slice(&stages.to_le_bytes());
    assert_refused(file, "over 100000 nodes");
}

#[test]
fn a_scale_factor_that_gives_too_many_levels_is_refused() {
    let detector = |scale_factor| {
        let mut settings = Settings::default();
        settings.scale_factor = scale_factor;
        Detector::new(&[loaded(LBP)], &settings, Device::Cpu)
    };
    assert!(detector(1.001).is_ok());
    for factor in [1.0009, 1.0, 0.5, f64::NAN, f64::INFINITY] {
        assert!(matches!(detector(factor), Err(Error::Settings(_))), "{factor}");
    }
}

fn refuses_too_many_hits(device: Device) {
    let accepts_all = loaded(edited(LBP, "<leafValues>-1 1", "<leafValues>1 1"));
    let detector = Detector::new(&[accepts_all], &Settings::default(), device).unwrap();
    let detect = |side: u32| {
        detector.detect(Image::grey(side, side, &vec![0; (side * side) as usize]).unwrap())
    };
    let Err(Error::Image(message)) = detect(1600) else { panic!("expected an image error") };
    assert!(message.starts_with("over 5000000 windows"), "{message}");
    assert!(!detect(40).unwrap().is_empty());
}

#[test]
fn too_many_hits_are_refused_on_the_cpu() {
    refuses_too_many_hits(Device::Cpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn too_many_hits_are_refused_on_cuda() {
    refuses_too_many_hits(Device::Cuda(0));
}
