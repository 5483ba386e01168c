//! The CPU back end.

use super::reference::Reference;
use super::{Backend, Rules};

pub fn open(rules: &[Rules]) -> Box<dyn Backend> {
    Box::new(Reference(rules.to_vec()))
}

/// The instructions and threads that a scan will use.
pub fn describe() -> String {
    "scalar, 1 thread".to_owned()
}

#[test]
fn equals_the_reference() {
    super::tests::assert_equals_reference(40, open);
}
