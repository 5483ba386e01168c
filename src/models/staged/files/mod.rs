//! The files of Haar and LBP cascades.

pub mod builtin;
pub mod nvbin;
pub mod xml;
