#!/usr/bin/env python3
"""Searches images on a Ray cluster, and writes a Parquet row for each: its boxes, or its error.

Needs `pip install "ray[data]"` and haarscan on every node. RAY_ADDRESS names a running cluster.
"""

import argparse
import dataclasses
import os
from pathlib import Path

import haarscan
import pyarrow as pa
import ray.data

BOX = pa.struct(
    [(name, pa.int32()) for name in ["x", "y", "width", "height", "neighbors"]]
    + [("score", pa.float64()), ("landmarks", pa.list_(pa.list_(pa.float64())))]
)
FINDINGS = pa.schema(
    {
        "width": pa.int32(),
        "height": pa.int32(),
        "detections": pa.list_(BOX),
        "warning": pa.string(),
        "error": pa.string(),
    }
)


class Search:
    """One of Ray's actors. If it dies, Ray starts another and gives it the unfinished images."""

    def __init__(self, detector: haarscan.Detector, column: str, holds_paths: bool) -> None:
        self.detector, self.column, self.holds_paths = detector, column, holds_paths

    def __call__(self, table: pa.Table) -> pa.Table:
        files = [cell or b"" for cell in table[self.column].to_pylist()]
        results = self.detector.detect_files(map(os.fsdecode, files) if self.holds_paths else files)
        rows = [dataclasses.asdict(result) for result in results]
        output = table.drop_columns(self.column)
        for field in FINDINGS:
            output = output.append_column(
                field, pa.array([row[field.name] for row in rows], field.type)
            )
        return output


def list_files(folder: Path) -> ray.data.Dataset:
    """Lists every file below `folder`.

    Ray's own readers would pass over names like _DSC0001.JPG, and stop at an unreadable file.
    """

    def refuse(error: OSError) -> None:
        raise SystemExit(error)

    walk = os.walk(os.fsencode(folder.absolute()), onerror=refuse)
    paths = sorted(os.path.join(parent, name) for parent, _, names in walk for name in names)
    if not paths:
        raise SystemExit(f"{folder}: there are no files")
    table = pa.table(
        {"path": [path.decode(errors="backslashreplace") for path in paths], "file": paths}
    )
    return ray.data.from_arrow(table, override_num_blocks=len(paths) // 256 + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="a folder that every node sees, or Parquet with --column")
    parser.add_argument("output", help="a new folder for the Parquet files")
    parser.add_argument("--column", help="the Parquet's column of image files' bytes")
    parser.add_argument(
        "--key", default="path", help="the one to keep beside the boxes (default: path)"
    )
    parser.add_argument("--model", default="yunet", help="built in, or a file (default: yunet)")
    parser.add_argument("--workers", type=int, default=1, help="how many (default: 1)")
    parser.add_argument("--cpus", type=int, default=1, help="for each worker (default: 1)")
    parser.add_argument("--gpu", action="store_true", help="give each worker an NVIDIA GPU")
    args = parser.parse_args()

    detector = haarscan.Detector(args.model, device="cuda" if args.gpu else "cpu", jobs=args.cpus)
    if args.column:
        images = ray.data.read_parquet(args.input).select_columns([args.key, args.column])
    else:
        images = list_files(Path(args.input))
    boxes = images.map_batches(
        Search,
        fn_constructor_args=(detector, args.column or "file", not args.column),
        batch_format="pyarrow",
        batch_size=256,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=args.cpus,
        num_gpus=int(args.gpu),
    )
    boxes.write_parquet(args.output, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    main()
