//! The small types that every call shares.

use haarscan::Rect;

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
    assert!(
        text.len() < 1000 && text.contains("kind: Haar") && text.contains("width: 512"),
        "{text}"
    );
}
