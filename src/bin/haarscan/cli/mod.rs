//! Groups of options, and their values.

pub mod blur;
pub mod cascades;
pub mod crop;
pub mod exports;
pub mod help;
pub mod inputs;
pub mod outputs;
pub mod preset;
pub mod resources;
pub mod run;
pub mod search;
pub mod values;
