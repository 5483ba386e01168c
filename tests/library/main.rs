//! These tests use only the public interface of the library. Run them from the top of the package.

mod bad_nvbin;
mod bad_xml;
mod batch;
mod builtins;
mod conversion;
mod decoding;
mod jpeg_copies;
mod layouts;
mod limits;
mod network;
mod opencv_answers;
mod pixels;
mod samples;
mod second_look;
mod settings;
mod soft;
mod types;
mod views;
