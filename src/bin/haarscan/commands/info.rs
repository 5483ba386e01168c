//! `haarscan info`.

use std::path::PathBuf;

use anyhow::Result;
use haarscan::{Cascade, Kind, Landmarks, Summary};

use super::{Status, print};
use crate::cli::cascades;

#[derive(clap::Args)]
pub struct Args {
    /// A built-in model or, with a dot or a slash, a file
    cascade: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    match &args.cascade {
        Some(name) => print(describe(&cascades::load(name)?.summary())),
        None => print(list_builtins()?),
    }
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

/// A network's layers stand under `stages`, and its weights under `features`.
fn list_builtins() -> Result<String> {
    let width = cascades::builtin_names().map(str::len).max().unwrap_or(0);
    let row = |name: &str, kind: &str, window: &str, stages: &str, features: &str| {
        format!("{name:width$}  {kind:6}{window:>6}  {stages:>6}  {features:>8}\n")
    };
    let mut table = row("name", "kind", "window", "stages", "features");
    for name in cascades::builtin_names() {
        let Summary { kind, window, stages, features, layers, weights, .. } =
            Cascade::builtin(name)?.summary();
        let (stages, features) =
            if kind == Kind::Neural { (layers, weights) } else { (stages, features) };
        let (window, stages) = (window.to_string(), stages.to_string());
        table += &row(name, &kind.to_string(), &window, &stages, &features.to_string());
    }
    Ok(table)
}
