//! Finding the images below directories.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::{io, iter, vec};

use super::passed_over::{PassedOver, Reason};
use super::{Entries, Entry, Filter};
use crate::output::files::{HIDDEN_PREFIX, Identity, is_marked, resolve};

/// Replaces each directory among `named` with the images below it, sorted by name.
pub fn walk(named: impl Iterator<Item = Entry> + Send + 'static, filter: Filter) -> Entries {
    Box::new(named.flat_map(move |entry| -> Entries {
        match entry {
            Entry::Named(path) if path.is_dir() => Box::new(Walk::new(path, filter.clone())),
            other => Box::new(iter::once(other)),
        }
    }))
}

/// Enters each directory once, however many links lead to it.
struct Walk {
    root: PathBuf,
    real_root: PathBuf,
    filter: Filter,
    entered: HashSet<Identity>,
    /// The directories from the root down, each with the children that are still to come.
    stack: Vec<(PathBuf, vec::IntoIter<(OsString, FileType)>)>,
    /// The root's error, if it cannot be read.
    first: Option<Entry>,
    has_found: bool,
    /// `None` once it has been reported.
    passed_over: Option<PassedOver>,
}

impl Walk {
    fn new(root: PathBuf, filter: Filter) -> Self {
        let mut walk = Self {
            real_root: resolve(&root),
            root,
            filter,
            entered: HashSet::new(),
            stack: Vec::new(),
            first: None,
            has_found: false,
            passed_over: Some(PassedOver::default()),
        };
        walk.first = walk.enter(walk.root.clone());
        walk
    }

    fn next_entry(&mut self) -> Option<Entry> {
        while let Some((directory, children)) = self.stack.last_mut() {
            let Some((name, kind)) = children.next() else {
                self.stack.pop();
                continue;
            };
            let path = directory.join(&name);
            if !name.as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes())
                && let Some(entry) = self.visit(path, kind)
            {
                return Some(entry);
            }
        }
        None
    }

    fn visit(&mut self, path: PathBuf, kind: FileType) -> Option<Entry> {
        let is_link = kind.is_symlink();
        let kind = if is_link { path.metadata().map_or(kind, |it| it.file_type()) } else { kind };
        if self.filter.excludes(path.strip_prefix(&self.root).unwrap_or(&path), kind.is_dir()) {
            log::info!("excluding {}", path.display());
            return None;
        }
        if self.filter.hides(&path) && (kind.is_dir() || self.filter.takes(&path)) {
            return self.pass_over(Reason::Hidden, &path);
        }
        if kind.is_dir() {
            return self.visit_directory(path, is_link);
        }
        // What is still a link leads nowhere, and opening it will say so.
        if self.filter.takes(&path) && (kind.is_file() || kind.is_symlink()) {
            return Some(Entry::Found(path));
        }
        self.pass_over(Reason::for_file(&path, kind)?, &path)
    }

    fn visit_directory(&mut self, path: PathBuf, is_link: bool) -> Option<Entry> {
        if Identity::of(&path).is_some_and(|it| self.filter.outputs.contains(&it)) {
            self.pass_over_outputs(path);
            return None;
        }
        // The walk comes to such a directory under its own name, which is the better one.
        if is_link && resolve(&path).starts_with(&self.real_root) {
            return self.pass_over(Reason::SecondLink, &path);
        }
        self.enter(path)
    }

    /// Returns an entry only for an error.
    fn enter(&mut self, directory: PathBuf) -> Option<Entry> {
        if Identity::of(&directory).is_some_and(|it| !self.entered.insert(it)) {
            return self.pass_over(Reason::SecondLink, &directory);
        }
        match sorted_children(&directory) {
            Ok(children) => self.stack.push((directory, children.into_iter())),
            Err(cause) => return Some(Entry::Failed(directory, cause.to_string())),
        }
        None
    }

    /// Whoever put photos of their own among the outputs may expect them to be searched.
    fn pass_over_outputs(&mut self, directory: PathBuf) {
        let mut outputs = Self::new(directory, Filter::default());
        while let Some(entry) = outputs.next_entry() {
            if matches!(&entry, Entry::Found(path) if path.exists() && !is_marked(path)) {
                self.pass_over(Reason::AmongOutputs, entry.path());
            }
        }
    }

    fn pass_over(&mut self, reason: Reason, path: &Path) -> Option<Entry> {
        self.passed_over.as_mut()?.add(reason, path);
        None
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let entry = self.first.take().or_else(|| self.next_entry());
        self.has_found |= entry.is_some();
        if entry.is_none() {
            self.passed_over.take()?.report(&self.root);
            if !self.has_found {
                log::warn!("{}: the directory holds no images", self.root.display());
            }
        }
        entry
    }
}

fn sorted_children(directory: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let mut children = Vec::new();
    for child in fs::read_dir(directory)? {
        let child = child?;
        children.push((child.file_name(), child.file_type()?));
    }
    children.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(children)
}
