//! What the targets share.

mod images;
mod models;

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Mutex, Once};
use std::{env, fs, process};

pub use images::{options, try_image, try_stream};
pub use models::try_cascade;

/// Names a directory for the first input that panics at each place. The run then carries on.
const FINDINGS: &str = "FUZZ_FINDINGS";

/// Runs `test` on `file`. A panic in our own code is a finding even if the library catches it, and
/// one in a dependency only if the library does not.
pub fn check(file: &[u8], test: impl FnOnce(&[u8])) {
    static HOOK: Once = Once::new();
    static PANICS: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            PANICS.lock().unwrap().push((place, panic.to_string()));
        }));
    });
    let was_caught = panic::catch_unwind(AssertUnwindSafe(|| test(file))).is_ok();
    for (place, message) in PANICS.lock().unwrap().drain(..) {
        if was_caught && place.contains("/registry/") {
            continue;
        }
        let Some(directory) = env::var_os(FINDINGS) else {
            eprintln!("{message}");
            process::abort();
        };
        let path = Path::new(&directory).join(format!("panic-{}", place.replace(['/', ':'], "-")));
        if !path.exists() {
            eprintln!("{message}\nThe input is in {}", path.display());
            fs::write(path, file).unwrap();
        }
    }
}
