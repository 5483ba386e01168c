#!/usr/bin/env python3
"""Prints the licence of each crate that is built into the command or the Python module.

python3 scripts/crate_notices.py TARGET...
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def linked_crates(targets: list[str]) -> set[tuple[str, ...]]:
    """The name and version of each. Macros and build scripts leave no code of theirs in a program."""
    options = ["--workspace", "--edges=normal,no-proc-macro", "--prefix=none"]
    tree = cargo("tree", *options, *(f"--target={target}" for target in targets))
    return {tuple(line.split()[:2]) for line in tree.splitlines()}


def main() -> None:
    linked = linked_crates(sys.argv[1:])
    crates_by_text = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        if not crate["source"] or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        notices = [file for file in files if file.name.lower().startswith(NOTICE_NAMES)]
        texts = [notice.read_text("utf-8").strip() for notice in notices]
        credit = f"Copyright {', '.join(crate['authors'])}. The licence is at {crate['repository']}"
        for text in texts or [credit]:
            crates_by_text[text].append(f"{crate['name']} {crate['version']} ({crate['license']})")

    print("haarscan contains these Rust crates. Each text applies to the crates that precede it.")
    print("This software is based in part on the work of the Independent JPEG Group.")
    for text, crates in crates_by_text.items():
        print("", "=" * 80, *crates, "", text, sep="\n")


if __name__ == "__main__":
    main()
