//! Finding the images below directories.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, iter, vec};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::kinds::{looks_like_image, looks_like_video};
use super::passed_over::{PassedOver, Reason, is_picture_or_video};
use super::{Entries, Entry};
use crate::paths::{HIDDEN_PREFIX, Identity, MARKS_DIRECTORY, resolve};

/// The folders in which NAS boxes, Windows and macOS's archiver keep thumbnails, snapshots and
/// deleted files.
const SYSTEM_FOLDERS: [&str; 8] = [
    "@eaDir",
    "@__thumb",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "__MACOSX",
];

/// Replaces each directory among `named` with the images below it, sorted by name.
pub fn walk(named: impl Iterator<Item = Entry> + Send + 'static, filter: Filter) -> Entries {
    let tally = filter.tally.clone();
    let entries = named.flat_map(move |entry| -> Entries {
        match entry {
            Entry::Named(path) if path.is_dir() => Box::new(Walk::new(path, filter.clone())),
            other => Box::new(iter::once(other)),
        }
    });
    Box::new(entries.inspect(move |_| tally.has_entries.store(true, Ordering::Relaxed)))
}

/// Every file below `directory`, whatever its name, except haarscan's own drafts and marks.
pub fn files_below(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let filter = Filter { takes_hidden: true, takes_any_name: true, ..Filter::default() };
    Walk::new(directory.to_owned(), filter.quiet()).filter_map(|entry| match entry {
        Entry::Found { path, .. } if path.exists() => Some(path),
        _ => None,
    })
}

/// A depth-first walk, which enters each directory once, however many links lead to it.
struct Walk {
    root: PathBuf,
    real_root: PathBuf,
    filter: Filter,
    entered: HashSet<Identity>,
    /// The directories from the root down, each with the children that are still to come.
    stack: Vec<(PathBuf, vec::IntoIter<(OsString, FileType)>)>,
    /// The entry that reports the root's error, if the root cannot be read.
    root_error: Option<Entry>,
    has_found: bool,
    /// It is `None` in a quiet walk, and once the warnings have been logged.
    passed_over: Option<PassedOver>,
}

impl Walk {
    fn new(root: PathBuf, mut filter: Filter) -> Self {
        filter.excluded = filter.excluded_below.get(&root).cloned().or(filter.excluded);
        let mut walk = Self {
            real_root: resolve(&root),
            passed_over: (!filter.is_quiet).then(PassedOver::default),
            root,
            filter,
            entered: HashSet::new(),
            stack: Vec::new(),
            root_error: None,
            has_found: false,
        };
        walk.root_error = walk.enter(walk.root.clone());
        walk
    }

    fn next_entry(&mut self) -> Option<Entry> {
        while let Some((directory, children)) = self.stack.last_mut() {
            let Some((name, kind)) = children.next() else {
                self.stack.pop();
                continue;
            };
            let path = directory.join(&name);
            let is_own = match kind.is_dir() {
                true => name == MARKS_DIRECTORY,
                false => name.as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes()),
            };
            if !is_own && let Some(entry) = self.visit(path, kind) {
                return Some(entry);
            }
        }
        None
    }

    fn visit(&mut self, path: PathBuf, kind: FileType) -> Option<Entry> {
        let is_link = kind.is_symlink();
        let kind =
            if is_link { path.metadata().map_or(kind, |file| file.file_type()) } else { kind };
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
        // If `kind` is still a link, its target is missing, and opening it will report that.
        if self.filter.takes(&path) && (kind.is_file() || kind.is_symlink()) {
            return Some(Entry::Found { path, depth: self.stack.len() });
        }
        self.pass_over(Reason::for_file(&path, kind)?, &path)
    }

    fn visit_directory(&mut self, path: PathBuf, is_link: bool) -> Option<Entry> {
        if let Some((outputs, is_own)) = &self.filter.outputs
            && Identity::of(&path).is_some_and(|directory| outputs.contains(&directory))
        {
            self.pass_over_outputs(path, *is_own);
            return None;
        }
        // A link to a directory below the root is not followed, since the walk reaches that
        // directory under its real name too.
        if is_link && resolve(&path).starts_with(&self.real_root) {
            return self.pass_over(Reason::SecondLink, &path);
        }
        self.enter(path)
    }

    /// Puts `directory` on the stack. Returns an entry only if the directory cannot be read.
    fn enter(&mut self, directory: PathBuf) -> Option<Entry> {
        if Identity::of(&directory).is_some_and(|id| !self.entered.insert(id)) {
            return self.pass_over(Reason::SecondLink, &directory);
        }
        match sorted_children(&directory) {
            Ok(children) => self.stack.push((directory, children.into_iter())),
            Err(cause) => return Some(Entry::Failed(directory, cause.to_string())),
        }
        None
    }

    /// Notes the images in an output directory that haarscan did not write, since whoever put them
    /// there may expect them to be searched.
    fn pass_over_outputs(&mut self, directory: PathBuf, is_own: IsOwn) {
        for path in files_below(&directory).filter(|path| looks_like_image(path) && !is_own(path)) {
            self.pass_over(Reason::AmongOutputs, &path);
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
        let entry = self.root_error.take().or_else(|| self.next_entry());
        self.has_found |= entry.is_some();
        if entry.is_none() {
            let passed_over = self.passed_over.take()?;
            let has_pictures = || files_below(&self.root).any(|path| is_picture_or_video(&path));
            if !self.has_found {
                if passed_over.may_show_faces(has_pictures) {
                    self.filter.tally.has_passed_over.store(true, Ordering::Relaxed);
                } else {
                    log::warn!("{}: the directory holds no images to search", self.root.display());
                }
            }
            passed_over.report(&self.root);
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

/// What a walk takes, and what it leaves out.
#[derive(Clone, Default)]
pub struct Filter {
    /// Whether to take videos too. The run then also searches every frame and page.
    pub all_frames: bool,
    pub takes_hidden: bool,
    /// The directories that receive the run's pictures, and a function that recognises a file that
    /// haarscan wrote.
    pub outputs: Option<(Vec<Identity>, IsOwn)>,
    takes_any_name: bool,
    /// Whether to give no warnings about files that are passed over.
    is_quiet: bool,
    excluded: Option<Gitignore>,
    /// The patterns for each directory on the command line. They differ, since a pattern may be
    /// spelt with the directory's path.
    excluded_below: Arc<HashMap<PathBuf, Gitignore>>,
    tally: Arc<Tally>,
}

/// What all the walks of a run have found between them. The run fails only if none of them finds an
/// input.
#[derive(Default)]
struct Tally {
    has_entries: AtomicBool,
    has_passed_over: AtomicBool,
}

type IsOwn = fn(&Path) -> bool;

impl Filter {
    /// The same filter for an extra walk, which gives no warnings and does not count towards the
    /// run's tally.
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, tally: Arc::default(), ..self }
    }

    /// A filter that excludes the `patterns`. Each works like a line of a `.gitignore` in whichever
    /// of the `roots` is being walked.
    pub fn excluding(patterns: &[String], roots: &[PathBuf]) -> Result<Self, ignore::Error> {
        let directories = roots.iter().filter(|root| !patterns.is_empty() && root.is_dir());
        let below = directories.map(|root| Ok((root.clone(), exclusions(patterns, Some(root))?)));
        let excluded_below = Arc::new(below.collect::<Result<_, ignore::Error>>()?);
        Ok(Self { excluded: Some(exclusions(patterns, None)?), excluded_below, ..Self::default() })
    }

    /// Whether the walks found no input at all, but passed over files that may show faces.
    pub fn has_only_passed_over(&self) -> bool {
        let Tally { has_entries, has_passed_over } = &*self.tally;
        has_passed_over.load(Ordering::Relaxed) && !has_entries.load(Ordering::Relaxed)
    }

    fn takes(&self, path: &Path) -> bool {
        self.takes_any_name || looks_like_image(path) || (self.all_frames && looks_like_video(path))
    }

    fn hides(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_system = || SYSTEM_FOLDERS.iter().any(|known| name.eq_ignore_ascii_case(known));
        !self.takes_hidden && (name.as_encoded_bytes().starts_with(b".") || is_system())
    }

    fn excludes(&self, below_root: &Path, is_directory: bool) -> bool {
        self.excluded.as_ref().is_some_and(|set| set.matched(below_root, is_directory).is_ignore())
    }
}

fn exclusions(patterns: &[String], root: Option<&Path>) -> Result<Gitignore, ignore::Error> {
    // With this root, paths are matched as they are given.
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        // A pattern that starts with `#` must not be read as a comment, since Synology's recycle
        // bin is called `#recycle`.
        let escape = if pattern.starts_with('#') { "\\" } else { "" };
        // A shell's completion writes `./a` for what gitignore calls `/a`.
        let line = if pattern.starts_with("./") { &pattern[1..] } else { pattern };
        builder.add_line(None, &format!("{escape}{line}"))?;
        // In a search of `photos`, completion also writes `photos/private` for what gitignore calls
        // `/private`.
        if let Some(root) = root.filter(|_| pattern.contains('/'))
            && let Ok(below) = resolve(Path::new(pattern)).strip_prefix(resolve(root))
            && below != ""
            && below != Path::new(pattern.trim_start_matches("./"))
        {
            let below = below.to_string_lossy().replace(MAIN_SEPARATOR, "/");
            builder.add_line(None, &format!("/{below}"))?;
        }
    }
    builder.build()
}
