"""Builds with maturin, and adds the `haarscan` command: maturin packs a module or a program."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

# maturin packs the folder of this name, and pip installs its scripts as programs.
WHEEL_DATA = Path("haarscan._native.data")


def build_command() -> str:
    """Gives its path. The whole workspace's features are used, so the library is compiled once."""
    if not shutil.which("cargo"):
        raise SystemExit("building haarscan needs Rust: https://rustup.rs")
    options = ["--release", "--locked", "--workspace", "--bins"]
    output = subprocess.check_output(
        ["cargo", "build", *options, "--message-format=json-render-diagnostics"]
    )
    paths = (json.loads(line).get("executable") for line in output.splitlines())
    return str(next(filter(None, paths)))


def with_command(build: Callable[..., str]) -> Callable[..., str]:
    def hook(*args: Any, **kwargs: Any) -> str:
        command, scripts = build_command(), WHEEL_DATA / "scripts"
        scripts.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copy(command, scripts)
            return build(*args, **kwargs)
        finally:
            shutil.rmtree(WHEEL_DATA)

    return hook


build_wheel = with_command(maturin.build_wheel)
build_editable = with_command(maturin.build_editable)
