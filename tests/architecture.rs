//! What `docs/architecture.md` says of the source tree, checked against it.

use std::fs;

/// Each may import only those after it.
const LIBRARY: &[&str] = &["batch", "detect", "models", "transcode", "media", "compute", "types"];
const COMMAND: &[&str] = &[
    "commands", "args", "exports", "pictures", "records", "resume", "input", "files", "console",
    "signals", "exit",
];

/// The path and the text, less comments, of each file below `root` that has one of these
/// extensions.
fn sources(root: &str, extensions: &[&str]) -> Vec<(String, String)> {
    let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let paths =
        paths.filter(|path| extensions.iter().any(|it| path.extension() == Some(it.as_ref())));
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
    let name = |rest: &'a str| rest.split(|it: char| !it.is_alphanumeric() && it != '_').next();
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

#[test]
fn no_folder_of_models_imports_another_family() {
    for (path, code) in sources("src/models", &["rs"]) {
        let own = path.split('/').nth(2).unwrap();
        let modules =
            names_after(&code, "crate::models::").filter(|it| it.starts_with(char::is_lowercase));
        for imported in modules {
            assert!([own, "common"].contains(&imported), "{path} imports {imported}");
        }
    }
}

#[test]
fn only_one_module_uses_each_drivers_crate() {
    for (path, code) in sources("src", &["rs"]) {
        assert!(!code.contains("cudarc") || path.starts_with("src/compute/cuda/"), "{path}");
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
            let pairs = equations.filter_map(|it| it.strip_suffix(");")?.split_once(") == "));
            // `compute` asserts the size of the one template, `List`.
            let pairs = pairs.filter(|(name, _)| !name.contains('<'));
            on_gpu.extend(pairs.map(|(name, size)| format!("{name}: {size}")));
        }
        on_host.sort();
        on_gpu.sort();
        assert!(!on_host.is_empty() && on_host == on_gpu, "{family}: {on_host:?} and {on_gpu:?}");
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
