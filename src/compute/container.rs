//! The memory that a container allows this process. Linux enforces such a limit through control
//! groups, and kills a process that passes it, where any other limit makes an allocation fail.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The first version of control groups states "no limit" as a number just under 2⁶³.
const NO_LIMIT: u64 = 1 << 62;

/// The groups that hold this process and have a limit.
pub struct Container(Vec<Group>);

struct Group {
    limit: u64,
    statistics: PathBuf,
    /// The statistics that count memory which the kernel cannot take back, as it can a file's cache.
    held: [&'static str; 2],
}

impl Container {
    /// This process's container. On other systems, and outside one, it has no groups.
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Container> = LazyLock::new(|| {
            let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
            Container::read(&memberships, Path::new("/sys/fs/cgroup"))
        });
        &CURRENT
    }

    /// Each line of `memberships` is `NUMBER:CONTROLLERS:PATH`. The limit of every group along a path
    /// applies. A container may see its own group as the `root`, so missing folders are passed over.
    fn read(memberships: &str, root: &Path) -> Self {
        let mut groups = Vec::new();
        for line in memberships.lines() {
            let (root, path, limit_file, held) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", path] => (root.to_owned(), path, "memory.max", ["anon", "shmem"]),
                [_, "memory", path] => {
                    let held = ["total_rss", "total_shmem"];
                    (root.join("memory"), path, "memory.limit_in_bytes", held)
                }
                _ => continue,
            };
            groups.extend(Path::new(path.trim_start_matches('/')).ancestors().filter_map(|path| {
                let folder = root.join(path);
                let limit =
                    fs::read_to_string(folder.join(limit_file)).ok()?.trim().parse().ok()?;
                let statistics = folder.join("memory.stat");
                (limit < NO_LIMIT).then_some(Group { limit, statistics, held })
            }));
        }
        Self(groups)
    }

    /// The lowest limit, in bytes.
    pub fn limit(&self) -> Option<u64> {
        self.0.iter().map(|group| group.limit).min()
    }

    /// The bytes that are left now, beside what this process and any others in its groups hold.
    pub fn room(&self) -> Option<u64> {
        self.0.iter().map(|group| group.limit.saturating_sub(group.held_bytes())).min()
    }
}

impl Group {
    fn held_bytes(&self) -> u64 {
        let statistics = fs::read_to_string(&self.statistics).unwrap_or_default();
        let rows = statistics.lines().filter_map(|line| line.split_once(' '));
        rows.filter(|(name, _)| self.held.contains(name))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limit and the room of a process with these `memberships`, among groups with these `files`.
    fn limit_and_room(memberships: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let container = Container::read(memberships, root.path());
        (container.limit(), container.room())
    }

    #[test]
    fn the_fullest_group_decides_the_room_and_cached_files_take_none() {
        let files = [
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon 700\nfile 250\nshmem 50\nanon_thp 600\n"),
            ("job/step/memory.max", "500\n"),
            ("job/step/memory.stat", "anon 100\n"),
            ("job/step/task/memory.max", "max\n"),
        ];
        assert_eq!(limit_and_room("0::/job/step/task\n", &files), (Some(500), Some(250)));
    }

    #[test]
    fn a_container_of_the_first_version_finds_its_group_at_the_root() {
        let files = [
            ("memory/memory.limit_in_bytes", "1000\n"),
            ("memory/memory.stat", "rss 1\nshmem 2\ntotal_rss 300\ntotal_shmem 20\n"),
        ];
        let memberships = "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n";
        assert_eq!(limit_and_room(memberships, &files), (Some(1000), Some(680)));
    }

    #[test]
    fn groups_without_a_limit_do_not_count() {
        let files = [("memory/memory.limit_in_bytes", "9223372036854771712\n")];
        assert_eq!(limit_and_room("4:memory:/\n0::/\n", &files), (None, None));
    }
}
