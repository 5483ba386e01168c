//! `haarscan convert`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::{Status, WriteFailed};
use crate::cli::cascades;
use crate::output::files::AtomicFile;

#[derive(clap::Args)]
pub struct Args {
    /// A built-in cascade or, with a dot or a slash, a file
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, ending in .xml or .nvbin
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    let (input, output) = (args.input.display(), args.output.display());
    let cascade = cascades::load(&args.input)?;
    let converted = match args.output.extension().unwrap_or_default().to_ascii_lowercase() {
        extension if extension == "xml" => cascade.to_xml().map(String::into_bytes),
        extension if extension == "nvbin" => cascade.to_nvbin(),
        _ => bail!("{output}: the output's name must end in .xml or .nvbin"),
    };
    let bytes = converted.with_context(|| input.to_string())?;
    let exists = args.output.symlink_metadata().is_ok();
    ensure!(args.force || !exists, "{output} exists; --force replaces it");
    AtomicFile::write(&args.output, &bytes).context(WriteFailed(output.to_string()))?;
    Ok(Status::Success)
}
