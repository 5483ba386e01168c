//! Naming and writing pictures, labels and the file of results. Pictures and labels appear whole or
//! not at all. Each file has one writer at a time, and none replaces a user's own file unasked.

mod atomic;
mod claims;
mod earlier;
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
