//! The small types that every call shares.

use std::io::ErrorKind;

use haarscan::{Detector, Error, FileFormat, Findings, Record, Rect, Video, Warning};

use crate::samples::{ASTRONAUT, detector, faces};

#[test]
fn a_rect_gives_its_edges_and_centre_even_at_the_limits() {
    let rect = Rect::new(-3, 10, 5, 4);
    assert_eq!((rect.right(), rect.bottom(), rect.area(), rect.centre()), (2, 14, 20, (-1, 12)));
    let pixels = [(-3, 10), (1, 13), (2, 13), (1, 14), (-4, 10)];
    assert_eq!(pixels.map(|(x, y)| rect.contains(x, y)), [true, true, false, false, false]);
    assert_eq!(rect.union(Rect::covering(rect.size())), Rect::new(-3, 0, 8, 14));

    let far = Rect::new(i32::MAX, 0, u32::MAX, 1);
    assert_eq!((far.right(), far.centre().0), (6_442_450_942, 4_294_967_294));
    assert_eq!(far.union(rect).width, u32::MAX);
}

#[test]
fn debug_output_is_short_enough_to_read() {
    let photo = haarscan::Photo::open(ASTRONAUT, Default::default()).unwrap();
    let text =
        format!("{:?} {photo:?} {:?}", detector(faces()), haarscan::Mask::new(photo.image()));
    assert!(text.len() < 1000, "{text}");
    assert!(text.contains("kind: Haar"), "{text}");
    assert!(text.contains("width: 512"), "{text}");
}

#[test]
fn findings_survive_serde() {
    let findings = Detector::named("yunet").unwrap().detect_file(ASTRONAUT).unwrap();
    let json = serde_json::to_value(&findings).unwrap();
    assert_eq!((&json["width"], &json["detections"][0]["x"]), (&512.into(), &180.into()));
    assert_eq!(serde_json::from_value::<Findings>(json).unwrap(), findings);
}

#[test]
fn a_program_can_match_errors_and_warnings() {
    let detector = detector(faces());
    let missing = detector.detect_file("missing.jpg").unwrap_err();
    assert!(missing.to_string().starts_with("missing.jpg: "), "{missing}");
    assert!(matches!(missing, Error::Io(cause) if cause.kind() == ErrorKind::NotFound));
    assert!(matches!(detector.detect_file("Cargo.toml"), Err(Error::Decode(_))));
    let too_large = detector.with_max_pixels(99).detect_file(ASTRONAUT);
    assert!(matches!(too_large, Err(Error::TooManyPixels(_))));
    assert!(matches!(Video::open(ASTRONAUT, Default::default()), Err(Error::NotAVideo)));
    let records = Record::read_all("{\"path\": \"a\", \"detections\": []}\n\n{\"path\": 7}");
    assert!(matches!(records, Err(Error::Record { line: 3, .. })));

    let warnings =
        |name| detector.detect_file(format!("tests/data/faults/{name}")).unwrap().warnings;
    assert_eq!(warnings("frames-late.gif"), [Warning::MoreFrames]);
    assert_eq!(warnings("damaged-silent.jpg"), [Warning::Damaged(FileFormat::Jpeg)]);
}

#[test]
fn the_network_refuses_a_photo_that_was_decoded_without_its_colours() {
    let grey = haarscan::Photo::open(ASTRONAUT, detector(faces()).decode_options()).unwrap();
    let network = Detector::named("yunet").unwrap();
    assert!(
        matches!(network.detect(grey.image()), Err(Error::Image(message)) if message.contains("grey"))
    );
    assert_eq!(network.detect(network.open(ASTRONAUT).unwrap().image()).unwrap().len(), 1);
}

#[test]
fn an_array_of_records_may_have_lost_its_last_one() {
    let text = "[\n{\"path\": \"a\", \"error\": \"]\"},\n{\"path\": \"b\", \"detections\": []},\n]";
    let records = Record::read_all(text).unwrap();
    let places: Vec<_> = records.iter().map(|(line, record)| (*line, &*record.path)).collect();
    assert_eq!(places, [(2, "a"), (3, "b")]);
}

#[test]
fn long_records_of_many_lines_keep_their_places() {
    let boxes = vec!["{\"x\": 1.5, \"y\": 2,\n\"width\": 3, \"height\": 4}"; 9000].join(",");
    let record = format!("{{\"path\": \"é\", \"detections\": [{boxes}]}}");
    let (text, mut lines) = ([&*record; 3].join("\r\n"), Vec::new());
    let check = |line, bytes: std::ops::Range<u64>, read: Record| {
        assert_eq!(text[bytes.start as usize..bytes.end as usize], record);
        assert_eq!(read.objects().len(), 9000);
        lines.push(line);
    };
    Record::read_each(text.as_bytes(), check).unwrap();
    assert_eq!(lines, [1, 9002, 18003]);
    let cut = Record::read_all(&text[..text.len() - 1]);
    assert!(matches!(cut, Err(Error::Record { line: 27003, .. })), "{cut:?}");
}
