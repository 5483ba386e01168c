//! Changing a detector's settings, and which settings apply to which cascades.

use std::slice;

use haarscan::{
    Cascade, ChannelRecipe, Detector, Device, Error, Image, Mask, Pyramid, Rect, Setting, Settings,
    Size,
};

use crate::samples::{detector, faces, portrait, soft};

type Change = fn(&mut Settings);

/// A change to each setting that only some cascades support.
const SPECIFIC: [(Setting, Change); 11] = [
    (Setting::ScaleFactor, |settings| settings.scale_factor = 1.2),
    (Setting::MinNeighbors, |settings| settings.min_neighbors = 0),
    (Setting::Equalize, |settings| settings.equalize = true),
    (Setting::Pyramid, |settings| settings.pyramid = Pyramid::Integral { pixel_step: 1 }),
    (Setting::Mirror, |settings| settings.mirror = true),
    (Setting::Rotations, |settings| settings.rotations = vec![10.0]),
    (Setting::Pool, |settings| settings.pool = true),
    (Setting::Scales, |settings| settings.soft.scales = 7),
    (Setting::Recipe, |settings| settings.soft.recipe = Some(ChannelRecipe::Blurred)),
    (Setting::Padding, |settings| settings.soft.padding = 8),
    (Setting::Suppress, |settings| settings.soft.suppress = false),
];

/// Changes that every cascade supports.
const GENERAL: [Change; 4] = [
    |settings| settings.min_size = Size::new(55, 55),
    |settings| settings.regions = vec![Rect::new(0, 0, 42, 90)],
    |settings| settings.mask = Some(mask(42)),
    |settings| settings.mask = Some(mask(41)),
];

fn mask(columns: usize) -> Mask {
    let pixels: Vec<u8> = (0..110 * 90).map(|at| (at % 110 < columns).into()).collect();
    Mask::new(Image::grey(110, 90, &pixels).unwrap())
}

fn changed(change: Change) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn other_settings_give_what_a_new_detector_would(device: Device) {
    let photo = portrait();
    let detect = |detector: &Detector| detector.detect((&photo).try_into().unwrap()).unwrap();
    for cascades in [vec![faces(), Cascade::builtin("frontalface_alt").unwrap()], vec![soft()]] {
        let first = Detector::new(&cascades, &Settings::default(), device).unwrap();
        let unchanged = detect(&first);
        let supported = SPECIFIC.into_iter().filter(|&(setting, _)| cascades[0].supports(setting));
        for settings in supported.map(|(_, change)| change).chain(GENERAL).map(changed) {
            let expected = detect(&Detector::new(&cascades, &settings, Device::Cpu).unwrap());
            assert_ne!(expected, unchanged, "{settings:?}");
            assert_eq!(detect(&first.with_settings(&settings).unwrap()), expected, "{settings:?}");
            assert_eq!(detect(&first), unchanged, "after {settings:?}");
        }
    }
}

#[test]
fn other_settings_give_what_a_new_detector_would_on_the_cpu() {
    other_settings_give_what_a_new_detector_would(Device::Cpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn other_settings_give_what_a_new_detector_would_on_cuda() {
    other_settings_give_what_a_new_detector_would(Device::Cuda(0));
}

#[test]
fn other_settings_are_checked() {
    let refusal = |cascade, change| match detector(cascade).with_settings(&changed(change)) {
        Err(Error::Settings(message)) => message,
        other => panic!("{other:?}"),
    };
    assert!(refusal(faces(), |settings| settings.scale_factor = 1.0).contains("at least 1.001"));
    assert!(refusal(soft(), |settings| settings.soft.scales = 0).contains("from 1 to 500"));
    let lbp = Cascade::builtin("lbp_frontalface").unwrap();
    assert!(
        refusal(lbp, |settings| settings.pyramid = Pyramid::Integral { pixel_step: 1 })
            .contains("LBP")
    );
}

#[test]
fn a_setting_that_does_not_apply_is_refused() {
    let (faces, soft) = (faces(), soft());
    for (setting, change) in SPECIFIC {
        assert_ne!(faces.supports(setting), soft.supports(setting), "{setting}");
        let cascade = if faces.supports(setting) { &soft } else { &faces };
        let message = format!("{setting} does not apply to {} cascades", cascade.summary().kind);
        let refused = detector(cascade.clone()).with_settings(&changed(change));
        assert_eq!(refused.unwrap_err().to_string(), message);
        let refused = Detector::new(slice::from_ref(cascade), &changed(change), Device::Cpu);
        assert_eq!(refused.unwrap_err().to_string(), message);
    }
}

#[test]
fn setters_change_their_own_fields() {
    let set = Settings::default().with_min_score(0.5).with_rotations(&[10.0]).with_padding(8);
    let expected = changed(|settings| {
        (settings.min_score, settings.rotations, settings.soft.padding) = (Some(0.5), vec![10.0], 8)
    });
    assert_eq!(set, expected);
}

#[test]
fn opencvs_order_goes_by_the_first_window_and_keeps_every_result() {
    let mut settings = Settings::default();
    settings.min_neighbors = 0;
    let (detector, photo) = (detector(faces()).with_settings(&settings).unwrap(), portrait());
    let image = Image::try_from(&photo).unwrap();
    let ordered = detector.detect_in_opencv_order(image).unwrap();
    let usual = detector.detect(image).unwrap();
    assert!(ordered.is_sorted_by_key(|face| (face.rect.width, face.rect.y, face.rect.x)));
    assert!(ordered != usual);
    assert_eq!(ordered.len(), usual.len());
    assert!(usual.iter().all(|face| ordered.contains(face)));
}

#[test]
fn threads_of_a_detectors_own_change_no_result() {
    let photo = portrait();
    let image = Image::try_from(&photo).unwrap();
    for detector in [faces(), soft(), Cascade::builtin("yunet").unwrap()].map(detector) {
        for count in [1, 3] {
            let threads = haarscan::Threads::new(count.try_into().unwrap()).unwrap();
            assert_eq!(threads.count(), count);
            assert_eq!(
                detector.with_threads(&threads).detect(image).unwrap(),
                detector.detect(image).unwrap()
            );
        }
    }
}

#[test]
fn a_stop_ends_only_the_searches_that_were_given_it() {
    let (photo, stop) = (portrait(), haarscan::Stop::default());
    let (image, plain) = (Image::try_from(&photo).unwrap(), detector(faces()));
    let stoppable = plain.with_stop(&stop);
    assert_eq!(stoppable.detect(image).unwrap().len(), 1);
    stop.request();
    assert!(matches!(stoppable.detect(image), Err(Error::Cancelled)));
    assert!(haarscan::Batch::new(&stoppable).stop.is_requested());
    assert_eq!(plain.detect(image).unwrap().len(), 1);
}
