//! Puts the PTX of each `cuda/FOLDER/NAME.cu` in `OUT_DIR`.
//!
//! `cuda/ptx/NAME.ptx` starts with a hash of that file and the headers that it includes. While the
//! hash matches, building needs no CUDA toolkit. `HAARSCAN_PTX=update` rewrites stale files, and
//! `HAARSCAN_PTX=check` refuses them.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Pascal is the oldest architecture served. A fused multiply-add would change results.
const NVCC_FLAGS: [&str; 4] =
    ["--ptx", "--gpu-architecture=compute_61", "--fmad=false", "--std=c++17"];
const HOW_TO_UPDATE: &str =
    "with CUDA 12.0's nvcc in PATH or NVCC, run: HAARSCAN_PTX=update cargo check";

fn main() {
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rerun-if-env-changed=HAARSCAN_PTX");
    if let Err(error) = provide_all() {
        println!("cargo::error={error}");
    }
}

fn provide_all() -> Result<()> {
    for entry in fs::read_dir("cuda")? {
        let folder = entry?.path();
        if !folder.is_dir() {
            continue;
        }
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "cu") {
                provide(&path)?;
            }
        }
    }
    Ok(())
}

fn provide(kernel: &Path) -> Result<()> {
    let stamp =
        format!("// Generated from sources with hash {:016x}", hash(&with_headers(kernel)?));
    let name = Path::new(kernel.file_name().ok_or("a kernel has no name")?).with_extension("ptx");
    let committed = Path::new("cuda/ptx").join(&name);
    let built = Path::new(&env::var("OUT_DIR")?).join(&name);
    if fs::read_to_string(&committed).is_ok_and(|ptx| ptx.starts_with(&stamp)) {
        return Ok(fs::write(built, fs::read(committed)?)?);
    }

    let stale = format!("{} does not match its sources; {HOW_TO_UPDATE}", committed.display());
    let mode = env::var("HAARSCAN_PTX").unwrap_or_default();
    if mode == "check" {
        return Err(stale.into());
    }
    let mut nvcc = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into()));
    let run =
        nvcc.args(NVCC_FLAGS).arg(kernel).arg("-o").arg(&built).output().map_err(|_| stale)?;
    if !run.status.success() {
        eprint!("{}", String::from_utf8_lossy(&run.stderr));
        panic!("nvcc could not compile {}", kernel.display());
    }
    if mode == "update" {
        fs::write(committed, format!("{stamp}\n{}", fs::read_to_string(built)?))?;
    }
    Ok(())
}

/// The text of `path` followed by that of every header that it includes, directly or not.
fn with_headers(path: &Path) -> Result<String> {
    let source =
        fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut text = source.clone();
    for line in source.lines() {
        if let ["#include", header, ..] = line.split('"').map(str::trim).collect::<Vec<_>>()[..] {
            text += &with_headers(&path.with_file_name(header))?;
        }
    }
    Ok(text)
}

/// FNV-1a of the flags and the source, blind to the line ends that a Windows checkout may have.
fn hash(source: &str) -> u64 {
    let text = NVCC_FLAGS.concat() + source;
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().filter(|&byte| byte != b'\r').fold(0xcbf2_9ce4_8422_2325, mix)
}
