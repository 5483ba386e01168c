//! The library, through its public interface alone. Run from the top of the package.

mod bad_nvbin;
mod bad_xml;
mod builtins;
mod conversion;
mod layouts;
mod limits;
mod opencv_answers;
mod samples;
mod soft;
mod views;
