//! Expanding `*` and `?` in the names of inputs, which Windows' shells leave to each program.

use std::path::{Path, PathBuf};

/// Replaces each pattern with the paths that it matches, in order. As in Unix's shells, a pattern that
/// matches nothing stays, and so costs an error.
///
/// Only inputs are expanded. PowerShell drops the quotes around an argument, so the whole command line
/// could not be expanded without spoiling `--exclude '*.gif'`.
pub fn expand_wildcards(inputs: Vec<PathBuf>) -> Vec<PathBuf> {
    let expand = |input: PathBuf| match matches(&input) {
        Some(paths) if !paths.is_empty() => paths,
        _ => vec![input],
    };
    inputs.into_iter().flat_map(expand).collect()
}

#[cfg(windows)]
fn matches(pattern: &Path) -> Option<Vec<PathBuf>> {
    // No name on Windows can hold these two characters, but many hold brackets.
    let pattern = pattern.to_str().filter(|text| text.contains(['*', '?']))?.replace('[', "[[]");
    let options = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
    // A folder that cannot be read becomes an input, so that the run reports it.
    let paths = glob::glob_with(&pattern, options).ok()?;
    Some(paths.map(|path| path.unwrap_or_else(|error| error.path().to_owned())).collect())
}

#[cfg(not(windows))]
fn matches(_pattern: &Path) -> Option<Vec<PathBuf>> {
    None
}
