//! `haarscan convert`, `info` and `devices`, which deal with models and the devices that run them.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use haarscan::{Cascade, Device, Error, Kind, Landmarks, Summary};

use crate::exit::WriteFailed;
use crate::output::AtomicFile;
use crate::paths::open_stream;
use crate::run::{builtin_names, load_model};

pub fn convert(input: &Path, output: &Path, force: bool) -> Result<()> {
    let (cascade, shown) = (load_model(input)?, output.display());
    let bytes = cascade.encode(output).map_err(|error| match error {
        Error::Cascade(_) => anyhow!("{}: {error}", input.display()),
        _ => error.into(),
    })?;
    if let Some(stream) = open_stream(output) {
        return stream
            .and_then(|mut stream| stream.write_all(&bytes))
            .context(WriteFailed(shown.to_string()));
    }
    ensure!(force || output.symlink_metadata().is_err(), "{shown} exists; --force replaces it");
    AtomicFile::write(output, &bytes).context(WriteFailed(shown.to_string()))
}

pub fn devices() -> String {
    let line = |name: &str, description: Result<String, Error>| {
        let text = description.unwrap_or_else(|reason| format!("unavailable: {reason}"));
        format!("{name:7} {text}\n")
    };
    let describe = |device: Device| line(&device.to_string(), device.describe());
    let list = |name, devices: Result<Vec<Device>, Error>| match devices {
        Ok(devices) => devices.into_iter().map(describe).collect(),
        Err(reason) => line(name, Err(reason)),
    };
    describe(Device::Cpu)
        + &list("cuda", Device::cards())
        + &list("opencl", Device::opencl_devices())
}

pub fn info(model: Option<&Path>) -> Result<String> {
    model.map_or_else(list_builtins, |name| Ok(describe(&load_model(name)?.summary())))
}

fn describe(summary: &Summary) -> String {
    let Summary { kind, window, stages, trees, features, tilted_features, .. } = *summary;
    let stages_name = if kind == Kind::Soft { "octaves" } else { "stages" };
    let tilted =
        if tilted_features > 0 { format!(" ({tilted_features} tilted)") } else { String::new() };
    let mut lines = vec![("kind", kind.to_string())];
    match kind {
        Kind::Neural => lines.extend([
            ("layers", summary.layers.to_string()),
            ("weights", summary.weights.to_string()),
            ("landmarks", Landmarks::NAMES.join(" ")),
        ]),
        _ => lines.extend([
            ("window", window.to_string()),
            (stages_name, stages.to_string()),
            ("trees", trees.to_string()),
            ("features", format!("{features}{tilted}")),
        ]),
    }
    lines.iter().map(|(name, value)| format!("{name:10}{value}\n")).collect()
}

/// The table of built-in models. For a network, the column `stages` shows its layers, and
/// `features` its weights.
fn list_builtins() -> Result<String> {
    let width = builtin_names().map(str::len).max().unwrap_or(0);
    let row = |name: &str, kind: &str, window: &str, stages: &str, features: &str| {
        format!("{name:width$}  {kind:6}{window:>6}  {stages:>6}  {features:>8}\n")
    };
    let mut table = row("name", "kind", "window", "stages", "features");
    for name in builtin_names() {
        let Summary { kind, window, stages, features, layers, weights, .. } =
            Cascade::builtin(name)?.summary();
        let (stages, features) =
            if kind == Kind::Neural { (layers, weights) } else { (stages, features) };
        let (window, stages) = (window.to_string(), stages.to_string());
        table += &row(name, &kind.to_string(), &window, &stages, &features.to_string());
    }
    Ok(table)
}
