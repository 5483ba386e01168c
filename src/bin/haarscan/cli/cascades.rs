//! Cascades as the command line names them.

use std::path::{self, Path};

use anyhow::{Context, Result, bail};
use haarscan::Cascade;

/// Whether `name` stands for a file rather than a built-in cascade.
pub fn is_file(name: &Path) -> bool {
    name.to_string_lossy().contains(|it| it == '.' || path::is_separator(it))
}

/// Those of the cascades, and then of the networks.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    Cascade::builtin_names().chain(Cascade::builtin_network_names())
}

pub fn load(name: &Path) -> Result<Cascade> {
    let shown = name.display();
    if !is_file(name) {
        let text = name.to_string_lossy();
        if builtin_names().any(|builtin| builtin == text) {
            return Ok(Cascade::builtin(&text)?);
        }
        match builtin_like(name).or_else(|| builtin_spelt_like(&text)) {
            _ if name.is_file() => {
                bail!("{shown}: no such built-in cascade; for the file, say ./{shown}")
            }
            Some(builtin) => bail!("{shown}: no such built-in cascade; did you mean `{builtin}`?"),
            None => bail!("{shown}: no such built-in cascade; `haarscan info` lists them"),
        }
    }
    match builtin_like(name) {
        Some(builtin) if !name.exists() => {
            bail!("{shown}: no such file; for the built-in copy of that cascade, say `{builtin}`")
        }
        _ => Cascade::load(name).with_context(|| shown.to_string()),
    }
}

/// The built-in cascade that OpenCV's file of this name holds.
fn builtin_like(name: &Path) -> Option<&'static str> {
    let stem = name.file_prefix()?.to_str()?.to_lowercase();
    let short = stem.replace("haarcascade_", "").replace("lbpcascade_", "lbp_");
    builtin_names().find(|builtin| builtin.eq_ignore_ascii_case(&short))
}

/// The built-in cascade that `name` is most likely a slip for.
fn builtin_spelt_like(name: &str) -> Option<&'static str> {
    /// The limit that clap has for its own suggestions.
    const LEAST_SIMILARITY: f64 = 0.7;
    let scored = builtin_names().map(|it| (strsim::jaro(&name.to_lowercase(), it), it));
    let (similarity, builtin) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (similarity > LEAST_SIMILARITY).then_some(builtin)
}
