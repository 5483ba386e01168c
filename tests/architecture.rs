//! Checks the source tree against the rules in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// The library's layers. Each layer may import only the layers after it.
const LIBRARY: &[&str] =
    &["edit", "batch", "detect", "models", "labels", "media", "track", "compute", "types"];
/// The command's layers, under the same rule.
const COMMAND: &[&str] = &[
    "cli", "commands", "review", "run", "resume", "output", "records", "input", "paths", "digest",
    "console", "exit",
];

/// The path and the text, without comments, of each file below `root` that has one of the
/// `extensions`.
fn sources(root: &str, extensions: &[&str]) -> Vec<(String, String)> {
    let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| {
        extensions.iter().any(|extension| path.extension() == Some(extension.as_ref()))
    });
    let read = paths.map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.lines().map(|line| line.split("//").next().unwrap());
        (path.to_str().unwrap().replace('\\', "/"), code.collect::<Vec<_>>().join("\n"))
    });
    let sources: Vec<_> = read.collect();
    assert!(!sources.is_empty(), "{root} has no sources");
    sources
}

/// The name that follows each `prefix` in `code`.
fn names_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let name = |rest: &'a str| {
        rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
    };
    code.split(prefix).skip(1).filter_map(name)
}

fn assert_imports_run_one_way(root: &str, layers: &[&str], outside: &[&str]) {
    for (path, code) in sources(root, &["rs"]) {
        let module = path[root.len()..].split(['/', '.']).next().unwrap();
        if outside.contains(&module) {
            continue;
        }
        let layer = layers.iter().position(|&layer| layer == module);
        let allowed = &layers[layer.unwrap_or_else(|| panic!("{path} is in no layer"))..];
        for imported in names_after(&code, "crate::") {
            assert!(allowed.contains(&imported), "{path} imports crate::{imported}");
        }
        let is_top = [".rs", "/mod.rs"].iter().any(|end| path == format!("{root}{module}{end}"));
        assert!(!is_top || !code.contains("\nuse super::"), "{path} imports from the crate's root");
    }
}

#[test]
fn the_librarys_imports_run_one_way() {
    assert_imports_run_one_way("src/", LIBRARY, &["lib", "bin"]);
}

#[test]
fn the_commands_imports_run_one_way() {
    assert_imports_run_one_way("src/bin/haarscan/", COMMAND, &["main"]);
}

/// The code of one crate's files, without their tests, by module path.
struct Modules(BTreeMap<Vec<String>, String>);

impl Modules {
    fn read(root: &str) -> Self {
        let files = sources(root, &["rs"]).into_iter().map(|(path, code)| {
            let parts = path[root.len()..].trim_end_matches(".rs").split('/');
            let module = parts.filter(|part| !["mod", "lib", "main"].contains(part));
            // Within an inline module, `super` is the file itself.
            let code = code.replace("    use super::", "");
            (module.map(str::to_owned).collect(), code.split("mod tests {").next().unwrap().into())
        });
        Self(files.collect())
    }

    /// Every path of two or more names in `code`. `a::{b, c}` gives both `a::b` and `a::c`.
    fn paths(code: &str) -> Vec<Vec<&str>> {
        let (mut paths, mut prefixes, mut path) = (Vec::new(), Vec::<Vec<_>>::new(), Vec::new());
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mut rest = code;
        while let Some(start) = rest.find(|letter| is_in_name(letter) || letter == '}') {
            if rest[start..].starts_with('}') {
                prefixes.pop();
                (path, rest) = (prefixes.last().cloned().unwrap_or_default(), &rest[start + 1..]);
                continue;
            }
            rest = &rest[start..];
            let (name, after) =
                rest.split_at(rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len()));
            path.push(name);
            rest = after;
            if after.starts_with("::{") {
                prefixes.push(path.clone());
            } else if !after.starts_with("::") || after.starts_with("::<") {
                paths.push(std::mem::replace(
                    &mut path,
                    prefixes.last().cloned().unwrap_or_default(),
                ));
            }
        }
        paths.retain(|path| path.len() > 1);
        paths
    }

    /// The module that defines what `path` names in `module`, through any re-exports.
    fn defining_module(&self, module: &[String], path: &[&str]) -> Vec<String> {
        let mut at = module.to_vec();
        for (index, &name) in path.iter().enumerate() {
            let child = [&at[..], &[name.to_owned()]].concat();
            match name {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ if index == 0 => break,
                _ => {
                    let imports =
                        self.0[&at].split(';').filter_map(|statement| statement.split_once("use "));
                    let mut paths = imports.flat_map(|(_, tree)| Self::paths(tree));
                    let imported = paths.find(|path| path.last() == Some(&name));
                    return imported.map_or(at.clone(), |path| self.defining_module(&at, &path));
                }
            }
        }
        at
    }

    /// The modules that each module uses. A module that only re-exports never counts as used.
    fn imports(&self) -> BTreeMap<&Vec<String>, BTreeSet<Vec<String>>> {
        let used = |module: &Vec<String>, code| {
            let sources =
                Self::paths(code).into_iter().map(|path| self.defining_module(module, &path));
            sources.filter(|source| source != module && self.defines_items(source)).collect()
        };
        self.0.iter().map(|(module, code)| (module, used(module, code))).collect()
    }

    fn defines_items(&self, module: &[String]) -> bool {
        ["fn ", "struct ", "enum ", "static "].iter().any(|item| self.0[module].contains(item))
    }
}

#[test]
fn no_files_import_each_other_in_a_circle_outside_one_model() {
    // All the files of one model family count as one node.
    let node = |module: &[String]| match module {
        [models, family, ..] if models == "models" && family != "common" => module[..2].join("/"),
        _ => module.join("/"),
    };
    for root in ["src/", "src/bin/haarscan/"] {
        let mut modules = Modules::read(root);
        modules.0.retain(|module, _| module.first().is_none_or(|first| first != "bin"));
        let mut edges = BTreeSet::new();
        for (module, used) in modules.imports() {
            edges.extend(
                used.iter().map(|used| (node(module), node(used))).filter(|(from, to)| from != to),
            );
        }
        assert!(edges.len() > 100, "{root}: only {} imports were found", edges.len());
        // An import cannot be in a circle if its target imports nothing, or if nothing imports its
        // source. Removing such imports until none is left leaves those of the circles.
        loop {
            let (users, used): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
            let count = edges.len();
            edges.retain(|(from, to)| used.contains(from) && users.contains(to));
            if edges.len() == count {
                break;
            }
        }
        assert!(edges.is_empty(), "{edges:#?}");
    }
}

#[test]
fn no_folder_of_models_imports_another_family() {
    for (path, code) in sources("src/models", &["rs"]) {
        let own = path.split('/').nth(2).unwrap();
        let modules = names_after(&code, "crate::models::")
            .filter(|name| name.starts_with(char::is_lowercase));
        for imported in modules {
            assert!([own, "common"].contains(&imported), "{path} imports {imported}");
        }
    }
}

#[test]
fn only_one_module_uses_clap_and_each_drivers_crate() {
    for (path, code) in sources("src", &["rs"]) {
        assert!(!code.contains("cudarc") || path.starts_with("src/compute/cuda/"), "{path}");
        assert!(!code.contains("clap::") || path.starts_with("src/bin/haarscan/cli/"), "{path}");
        assert!(!code.contains("cl3") || path.starts_with("src/compute/opencl/"), "{path}");
    }
}

#[test]
fn rust_and_cuda_assert_the_same_size_for_each_shared_struct() {
    for rust in ["models/common", "models/yunet", "models/soft", "models/haar", "media/jpeg"] {
        let family = rust.split('/').nth(1).unwrap();
        let mut on_host = Vec::new();
        for (_, code) in sources(&format!("src/{rust}"), &["rs"]) {
            for call in code.split("assert_abi!(").skip(1) {
                let pairs = call[..call.find(')').unwrap()].replace("<'_>", "");
                on_host.extend(pairs.split_terminator(',').map(|pair| pair.trim().to_owned()));
            }
        }
        let mut on_gpu = Vec::new();
        for (_, code) in sources(&format!("cuda/{family}"), &["cu", "cuh"]) {
            let equations =
                code.lines().filter_map(|line| line.strip_prefix("static_assert(sizeof("));
            let pairs =
                equations.filter_map(|equation| equation.strip_suffix(");")?.split_once(") == "));
            // `compute` asserts the size of the one template, `List`.
            let pairs = pairs.filter(|(name, _)| !name.contains('<'));
            on_gpu.extend(pairs.map(|(name, size)| format!("{name}: {size}")));
        }
        on_host.sort();
        on_gpu.sort();
        assert!(!on_host.is_empty(), "{family}");
        assert_eq!(on_host, on_gpu, "{family}");
    }
}

#[test]
fn rust_and_opencl_assert_the_same_size_for_each_shared_struct() {
    let on_host = fs::read_to_string("src/models/haar/opencl/abi.rs").unwrap();
    let on_device = fs::read_to_string("opencl/haar/abi.cl").unwrap();
    let sizes =
        on_device.lines().filter_map(|line| line.strip_prefix("ASSERT_SIZE(")?.strip_suffix(");"));
    let sizes: Vec<_> =
        sizes.map(|pair| format!("size_of::<{}", pair.replace(", ", ">() == "))).collect();
    assert_eq!(sizes.len(), on_host.matches("pub struct").count());
    for size in sizes {
        assert!(on_host.contains(&size), "{size}");
    }
}
