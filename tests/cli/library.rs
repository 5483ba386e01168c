//! The library gives the command's results, byte for byte.

use haarscan::{Cascade, Cropper, Detector, Device, Record, Redactor, Settings, Size, Style};

use crate::scratch::{ASTRONAUT, Scratch, fault};
use crate::video_tools::{clip, ffmpeg};

/// Each photo has one face. The second has alpha, and the third is turned by its EXIF.
const PHOTOS: [&str; 4] = ["a.jpg", "alpha-cutout.png", "exif-after-idat.png", "size-q75.webp"];

fn with_varied_photos() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.jpg", ASTRONAUT);
    PHOTOS[1..].iter().for_each(|name| scratch.write(name, fault(name)));
    scratch
}

fn network() -> Detector {
    Detector::new(&[Cascade::named("yunet").unwrap()], &Settings::default(), Device::Cpu).unwrap()
}

/// Checks that `blur` with these `options` and the `redactor` make the same copy of `input`.
#[track_caller]
fn assert_same_copy(scratch: &Scratch, redactor: &Redactor, input: &str, options: &str) {
    scratch.ok(&format!("blur {input} -o command-{input} --overwrite{options}"));
    let frames = redactor.blur_file(scratch.path(input), scratch.path(&format!("own-{input}")));
    assert!(frames.unwrap().iter().any(|frame| !frame.findings.detections.is_empty()), "{input}");
    let [own, commands] = ["own", "command"].map(|by| scratch.read(&format!("{by}-{input}")));
    assert!(own == commands, "{input}{options}");
    assert!(own != scratch.read(input), "{input}{options}");
}

#[test]
fn a_redactor_makes_the_copies_of_blur() {
    let scratch = with_varied_photos();
    let mut redactor = Redactor::new(&network());
    for name in ["frames-late.gif", "frames-late.tif"] {
        scratch.write(name, fault(name));
        assert_same_copy(&scratch, &redactor, name, "");
    }
    PHOTOS.iter().for_each(|name| assert_same_copy(&scratch, &redactor, name, ""));
    let copy = redactor.blur(&redactor.detector.open(scratch.path("a.jpg")).unwrap()).unwrap();
    assert!(copy.encode("any.jpg").unwrap() == scratch.read("command-a.jpg"));

    (redactor.style, redactor.margin, redactor.quality) = (Style::Pixelate, 0.5, Some(60));
    assert_same_copy(&scratch, &redactor, "a.jpg", " --style pixelate --margin 0.5 --quality 60");
}

#[test]
fn a_redactor_never_replaces_its_input() {
    let scratch = with_varied_photos();
    let redactor = Redactor::new(&network());
    let error = redactor.blur_file(scratch.path("a.jpg"), scratch.path("./a.jpg")).unwrap_err();
    assert!(matches!(error, haarscan::Error::Output(_)), "{error}");
    assert!(scratch.read("a.jpg") == ASTRONAUT);
}

#[cfg(unix)]
#[test]
fn a_redactors_copy_stays_private_and_replaces_a_link_but_not_a_device() {
    let scratch = Scratch::new();
    let redactor = Redactor::new(&network());
    let blur = |name| redactor.blur_file(scratch.path("face.png"), scratch.path(name)).unwrap();
    scratch.set_mode("blank.png", 0o600);
    blur("blank.png");
    scratch.set_mode("face.png", 0o600);
    blur("new.png");
    assert_eq!(["blank.png", "new.png"].map(|name| scratch.mode(name)), [0o600; 2]);

    scratch.write("other", "somebody's own");
    scratch.link("link.png", "other");
    scratch.link("null.png", "/dev/null");
    blur("link.png");
    blur("null.png");
    assert_eq!(scratch.text("other"), "somebody's own");
    assert!(!scratch.path("link.png").is_symlink());
    assert!(scratch.path("null.png").is_symlink());
}

#[test]
fn a_photo_that_was_decoded_only_to_be_searched_gives_no_copy() {
    let (detector, file) = (network(), fault("alpha-cutout.png"));
    let photo = haarscan::Photo::from_bytes(&file, detector.decode_options()).unwrap();
    let errors =
        [Redactor::new(&detector).blur(&photo).err(), Cropper::new(&detector).crop(&photo).err()];
    assert!(errors.iter().all(|error| matches!(error, Some(haarscan::Error::Image(_)))));
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_transcodes_with_the_callers_changes() {
    let scratch = Scratch::new();
    clip(&scratch, 3, "a.mp4");
    let [from, to] = ["a.mp4", "b.mp4"].map(|name| scratch.path(name));
    let container = haarscan::Container::from_extension(&to).unwrap();
    let loss =
        haarscan::transcode(&from, &to, container, Default::default(), |number, [luma, ..]| {
            if number == 1 {
                luma.bytes.fill(luma.black as u8);
            }
            Ok(())
        });
    assert_eq!(loss.unwrap(), None);
    assert_eq!(scratch.ok("detect b.mp4 -L").text(), "b.mp4#1\n");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_videos_have_the_commands_frames_and_copies() {
    let scratch = Scratch::new();
    let detector = network();
    clip(&scratch, 12, "-vf setpts=N+2*max(N-6\\,0) silent.mkv");
    ffmpeg(&scratch, "-i silent.mkv -f lavfi -i sine=d=1 -c:v copy a.mov");
    assert_same_copy(&scratch, &Redactor::new(&detector), "a.mov", "");

    let records = Record::read_all(scratch.ok("detect a.mov -c yunet").text()).unwrap();
    let frames: Vec<_> = detector.detect_video(scratch.path("a.mov")).unwrap().flatten().collect();
    assert_eq!((frames.len(), records.len()), (12, 12));
    for (frame, (_, record)) in frames.iter().zip(records) {
        assert_eq!((Some(frame.number), frame.time), (record.frame, record.time));
        assert_eq!(frame.findings.detections[0].rect, record.objects()[0].rect);
    }
}

#[test]
fn a_cropper_makes_the_portraits_of_crop() {
    let scratch = with_varied_photos();
    let mut cropper = Cropper::new(&network());
    (cropper.size, cropper.align) = (Some(Size::new(96, 128)), true);
    scratch.ok(&format!("crop {} -o command --size 96x128 --align", PHOTOS.join(" ")));
    for name in PHOTOS {
        let (paths, _) = cropper.crop_file(scratch.path(name), scratch.path("own")).unwrap();
        assert_eq!(paths.len(), 1, "{name}");
    }
    assert!(scratch.tree("own") == scratch.tree("command"));
}

#[test]
fn a_cropper_makes_the_groups_and_arcface_portraits_of_crop() {
    for option in ["--group", "--arcface"] {
        let scratch = with_varied_photos();
        let mut cropper = Cropper::new(&network());
        (cropper.group, cropper.arcface) = (option == "--group", option == "--arcface");
        scratch.ok(&format!("crop {} -o command {option}", PHOTOS.join(" ")));
        for name in PHOTOS {
            cropper.crop_file(scratch.path(name), scratch.path("own")).unwrap();
        }
        assert!(scratch.tree("own") == scratch.tree("command"), "{option}");
    }
}

#[test]
fn a_cropper_writes_a_named_file_only_if_it_has_just_one_picture() {
    let scratch = Scratch::new();
    let mut cropper = Cropper::new(&network());
    let crop = |cropper: &Cropper, name| {
        let written = cropper.crop_file(scratch.path(name), scratch.path("own.jpg"));
        written.map_err(|error| error.to_string())
    };
    assert!(crop(&cropper, "face.png").unwrap_err().contains("may have several faces"));
    let mut largest = Settings::default();
    largest.largest = true;
    cropper.detector = network().with_settings(&largest).unwrap();
    assert!(crop(&cropper, "blank.png").unwrap_err().contains("blank.png: no face"));
    crop(&cropper, "face.png").unwrap();
    scratch.ok("crop face.png --largest -o command.jpg");
    assert!(scratch.read("own.jpg") == scratch.read("command.jpg"));
}

#[test]
fn a_cropper_does_not_replace_the_portraits_of_another_photo_of_the_same_name() {
    let scratch = Scratch::new();
    let cropper = Cropper::new(&network());
    scratch.write("other/face.png", fault("alpha-cutout.png"));
    let crop = |name| cropper.crop_file(scratch.path(name), scratch.path("out"));
    crop("face.png").unwrap();
    let first = scratch.tree("out");
    crop("face.png").unwrap();
    let error = crop("other/face.png").unwrap_err();
    assert!(error.to_string().ends_with("face.png-1.png: another file is in the way"), "{error}");
    assert_eq!(first.len(), 1);
    assert!(scratch.tree("out") == first);
}

#[test]
fn annotating_draws_what_detect_does() {
    let scratch = with_varied_photos();
    let detector = network();
    for name in PHOTOS {
        scratch.ok(&format!("detect {name} -c yunet --label face --annotate command-{name}"));
        let photo = detector.open(scratch.path(name)).unwrap();
        let faces = detector.find(&photo).unwrap().detections;
        haarscan::annotate(&photo, &faces, &["face"])
            .save(scratch.path(&format!("1-{name}")))
            .unwrap();
        let to = scratch.path(&format!("2-{name}"));
        detector.annotate_file(scratch.path(name), to, &["face"]).unwrap();
        let [first, second, commands] =
            ["1", "2", "command"].map(|by| scratch.read(&format!("{by}-{name}")));
        assert!(first == commands, "{name}");
        assert!(second == commands, "{name}");
    }
}

#[test]
fn a_record_is_written_as_it_was_read() {
    let scratch = Scratch::new();
    scratch.write("a.gif", fault("frames-late.gif"));
    for options in ["-c yunet --label face --all-frames", "-c eye -c frontalface_alt2"] {
        let run = scratch.fails(1, &format!("detect face.png a.gif missing {options}"), "missing");
        let records = Record::read_all(run.text()).unwrap().into_iter();
        let lines = records.map(|(_, record)| serde_json::to_string(&record).unwrap() + "\n");
        assert_eq!(lines.collect::<String>(), run.text());
    }
}
