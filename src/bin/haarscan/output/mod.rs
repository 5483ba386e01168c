//! Pictures and labels: what they are called, and writing them and the results without harm. Each
//! appears whole or not at all, has one writer at a time, and costs nobody a file of their own.

mod atomic;
mod claims;
mod lock;
mod mark;
mod names;
mod outputs;
mod results;
mod strays;
mod target;
mod yolo;

pub use atomic::AtomicFile;
use atomic::Readers;
pub use mark::Kind as OutputKind;
use names::Names;
pub use names::{Product, is_y4m};
pub use outputs::{Outputs, Products};
pub use results::{ResultsFile, seen_path};
pub use target::{Obstacle, Target};
