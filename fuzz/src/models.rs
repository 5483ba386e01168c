//! What must hold for any file that is offered as a model.

use haarscan::{Cascade, Detector, Device, Error, Image, Kind, Pyramid, Settings, Size};

/// Room for a few rows and columns of windows, and for more than one scale.
const MARGIN: u32 = 9;
/// A larger image would only slow the fuzzer down.
const MAX_SIDE: u32 = 300;

/// The file is refused in one line, or else it converts without loss and runs.
pub fn try_cascade(file: &[u8]) {
    match Cascade::from_bytes(file) {
        Ok(cascade) => {
            convert(&cascade);
            search(&cascade, Pyramid::Image);
            if cascade.summary().kind == Kind::Haar {
                search(&cascade, Pyramid::Integral { pixel_step: 1 });
            }
        }
        Err(Error::Cascade(message)) => assert!(!message.contains(char::is_control), "{message:?}"),
        Err(other) => panic!("the cascade is not blamed: {other:?}"),
    }
}

fn convert(cascade: &Cascade) {
    let Ok(xml) = cascade.to_xml() else { return };
    for file in [xml.clone().into_bytes()].into_iter().chain(cascade.to_nvbin().ok()) {
        assert_eq!(Cascade::from_bytes(&file).unwrap().to_xml().unwrap(), xml);
    }
}

fn search(cascade: &Cascade, pyramid: Pyramid) {
    let mut settings = Settings::default();
    settings.pyramid = pyramid;
    match cascade.summary().kind {
        Kind::Neural => settings.min_score = Some(0.0),
        Kind::Soft => settings.soft.scales = 4,
        _ => settings.min_neighbors = 1,
    }
    let detector = match Detector::new(std::slice::from_ref(cascade), &settings, Device::Cpu) {
        Err(Error::Settings(_)) if pyramid != Pyramid::Image => return,
        other => other.unwrap(),
    };
    let Size { width, height } = cascade.summary().window;
    let [width, height] = [width, height].map(|side| (side + MARGIN).min(MAX_SIDE));
    let noise: Vec<u8> = (0..width * height).map(|i| (i.wrapping_pow(3) >> 5) as u8).collect();
    detector.detect(Image::grey(width, height, &noise).unwrap()).unwrap();
}
