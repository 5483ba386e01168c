//! The subcommands other than `detect`.

use haarscan::Cascade;

use crate::scratch::Scratch;

#[test]
fn info_describes_one_cascade_or_lists_all() {
    let scratch = Scratch::new();
    let one = scratch.ok("info frontalface_alt");
    let words: Vec<_> = one.text().split_whitespace().collect();
    assert_eq!(words.join(" "), "kind Haar window 20x20 stages 22 trees 2135 features 2135");
    let all = scratch.ok("info");
    let names = Cascade::builtin_names().chain(Cascade::builtin_network_names());
    assert_eq!(all.text().lines().count(), 1 + names.count());
}

#[test]
fn devices_covers_the_cpu_and_cuda() {
    let run = Scratch::new().ok("devices");
    let lines: Vec<_> = run.text().lines().collect();
    assert!(lines[0].starts_with("cpu "), "{lines:?}");
    assert!(lines[1].starts_with("cuda"), "{lines:?}");
}

#[test]
fn converted_cascades_find_the_same() {
    let scratch = Scratch::new();
    scratch.ok("convert frontalface_alt2 a.NVBIN");
    scratch.ok("convert a.NVBIN b.xml");
    assert_eq!(scratch.detections("face.png -c b.xml"), scratch.detections("face.png"));
}

#[test]
fn convert_loses_nothing() {
    let scratch = Scratch::new();
    scratch.write("out/mine.xml", "mine");
    scratch.fails(2, "convert eye out/mine.xml", "--force");
    scratch.fails(2, "convert eye out/eye.bin", ".xml or .nvbin");
    scratch.fails(2, "convert lbp_frontalface out/lbp.nvbin", "LBP");
    scratch.fails(1, "convert eye missing/eye.xml", "cannot write missing/eye.xml");
    assert_eq!(scratch.text("out/mine.xml"), "mine");
    scratch.ok("convert eye out/mine.xml --force");
    scratch.ok("info out/mine.xml");
    assert_eq!(scratch.files("out"), ["mine.xml"]);
}

#[test]
fn bench_times_each_device_and_compares_them() {
    let figures = Scratch::new().ok("bench face.png blank.png -d cpu -d cpu -j 2 --json").json();
    assert_eq!(figures["images"], 2);
    assert_eq!(figures["same_results"], true);
    assert_eq!(figures["devices"][1]["detections"], 1);
    for times in [&figures["decoding"], &figures["devices"][0]] {
        assert!(times["single_ms"].as_f64() > Some(0.0));
        assert!(times["batch_ms"].as_f64() > Some(0.0));
    }
}

#[test]
fn help_manual_and_completions_know_the_options() {
    let scratch = Scratch::new();
    for command in ["detect -h", "detect --help", "man", "completions bash", "completions fish"] {
        assert!(scratch.ok(command).text().contains("annotate"), "{command}");
    }
}

#[test]
fn the_short_help_of_blur_and_crop_fits_a_screen_and_leaves_cascades_to_the_long() {
    let scratch = Scratch::new();
    for command in ["blur", "crop"] {
        let [short, long] = ["-h", "--help"].map(|help| scratch.ok(&format!("{command} {help}")));
        assert!(short.text().lines().count() <= 24, "{}", short.text());
        assert!(short.text().contains("--boxes"));
        assert!(!short.text().contains("--min-neighbors"));
        assert!(long.text().contains("--min-neighbors"));
    }
}
