//! The memory that a container allows this process. Linux enforces such a limit through control
//! groups, and kills a process that passes it, where any other limit makes an allocation fail.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// The limit in bytes. Outside a container, and on other systems, it is larger than any memory.
pub fn container_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        lowest_limit(&memberships, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX)
    });
    *LIMIT
}

/// Each line of `memberships` is `NUMBER:CONTROLLERS:PATH`, with no controllers in version 2 of
/// control groups. The limit of every group along a path applies. A container may see its own group
/// as the `root`, so missing folders are passed over.
fn lowest_limit(memberships: &str, root: &Path) -> Option<u64> {
    let lowest_of_line = |line: &str| {
        let (root, group, file) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.to_owned(), group, "memory.max"),
            [_, "memory", group] => (root.join("memory"), group, "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    memberships.lines().filter_map(lowest_of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit of a process with these `memberships`, among groups with these `files`.
    fn limit(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        lowest_limit(memberships, root.path())
    }

    #[test]
    fn the_lowest_limit_along_the_path_applies() {
        let files = [
            ("job/memory.max", "500\n"),
            ("job/step/memory.max", "1000\n"),
            ("job/step/task/memory.max", "max\n"),
            ("other/memory.max", "100\n"),
        ];
        assert_eq!(limit("0::/job/step/task\n", &files), Some(500));
        assert_eq!(limit("0::/\n", &files), None);
    }

    #[test]
    fn a_container_of_version_1_finds_its_group_at_the_root() {
        let memberships = "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n";
        assert_eq!(limit(memberships, &[("memory/memory.limit_in_bytes", "1000\n")]), Some(1000));
    }
}
