//! Unpacks the built-in cascades under OpenCV's file names, for `haarscan.data`.

use std::fs::{self, File};
use std::path::Path;
use std::{env, io};

use flate2::read::GzDecoder;

const CASCADES: &str = "../assets/cascades";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={CASCADES}");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    for entry in fs::read_dir(CASCADES)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(name) = name.strip_suffix(".gz") else { continue };
        let name = match name.strip_prefix("lbp_") {
            Some(rest) => format!("lbpcascade_{rest}"),
            None => format!("haarcascade_{name}"),
        };
        let mut unpacked = File::create(Path::new(&folder).join(name))?;
        io::copy(&mut GzDecoder::new(File::open(entry.path())?), &mut unpacked)?;
    }
    Ok(())
}
