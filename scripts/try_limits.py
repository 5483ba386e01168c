#!/usr/bin/env python3
"""Gives haarscan a file at each of its limits and one past it, with 2 GB of memory.

    python3 scripts/try_limits.py [HAARSCAN]

It prints each run's time and peak memory, and fails if one ends otherwise than the manual says.
It needs Linux, and 3 GB in the temporary directory.
"""

import os
import resource
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

MEMORY_BYTES = 2_000_000_000
ASSETS = Path(__file__).resolve().parent.parent / "assets"
PHOTO = ASSETS / "astronaut.jpg"
Tags = dict[int, list[int]]


@dataclass
class Trial:
    name: str
    content: Callable[[], bytes]
    # Split at spaces. The file is called `in`.
    arguments: str
    status: int = 0
    message: str = ""
    # The file is padded with zeros to this length.
    length: int = 0


def png(width: int, height: int, *chunks: tuple[bytes, bytes], channels: int = 1) -> bytes:
    """A black image of 1 or 4 channels, with `chunks` before its pixels."""
    packer, row = zlib.compressobj(1), bytes(1 + channels * width)
    pixels = b"".join(map(packer.compress, repeat(row, height))) + packer.flush()
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 4: 6}[channels], 0, 0, 0)
    every = [(b"IHDR", header), *chunks, (b"IDAT", pixels), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in every
    )


def gif(side: int, frames: int) -> bytes:
    """Each frame sets one pixel of the canvas, and is undone afterwards."""
    header = b"GIF89a" + struct.pack("<HHBBB", side, side, 0x80, 0, 0) + bytes(6)
    frame = b"\x21\xf9\x04\x0c\x01\0\0\0" + b"\x2c\0\0\0\0\x01\0\x01\0\0" + b"\x02\x02\x44\x01\0"
    return header + frame * frames + b";"


def tiff(data: bytes, directories: list[Tags]) -> bytes:
    """Each directory describes one grey pixel at the start of `data`, unless its tags differ."""
    file, link = bytearray(b"II*\0\0\0\0\0" + data), 4
    for changes in directories:
        tags = {256: [1], 257: [1], 258: [8], 262: [1], 273: [8], 279: [len(data)]} | changes
        entries = b""
        for tag, values in sorted(tags.items()):
            is_single = len(values) == 1
            field = values[0] if is_single else len(file)
            entries += struct.pack("<HHII", tag, 4, len(values), field)
            file += b"" if is_single else struct.pack(f"<{len(values)}I", *values)
        struct.pack_into("<I", file, link, len(file))
        file += struct.pack("<H", len(tags)) + entries + bytes(4)
        link = len(file) - 4
    return bytes(file)


def shared_strips(rows: int, length: int) -> bytes:
    """A TIFF whose strips all point to the same `length` bytes."""
    tags = {257: [rows], 259: [32773], 278: [1], 273: [8] * rows, 279: [length] * rows}
    return tiff(bytes(length), [tags])


def progressive_jpeg(side: int, scans: int) -> bytes:
    """Each scan visits every block, and has no data."""

    def segment(marker: int, body: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body

    tables = [segment(0xC4, bytes([kind, 1]) + bytes(16)) for kind in (0x00, 0x10)]
    frame = segment(0xC2, struct.pack(">BHH", 8, side, side) + b"\x01\x01\x11\0")
    scan = segment(0xDA, b"\x01\x01\0\0\0\0") + bytes(8)
    return b"\xff\xd8" + segment(0xDB, b"\0" + b"\1" * 64) + frame + b"".join(tables) + scan * scans


def y4m(side: int, frames: int) -> bytes:
    # The frame rate decides how many frames a hold keeps waiting.
    header = b"YUV4MPEG2 W%d H%d F25:1 Cmono\n" % (side, side)
    return header + (b"FRAME\n" + bytes(side * side)) * frames


def onnx_of_empty_nodes(length: int) -> bytes:
    graph = b"\x0a\0" * (length // 2 - 8)
    size = bytes([len(graph) & 127 | 128, len(graph) >> 7 & 127 | 128, len(graph) >> 14 & 127])
    return b"\x08\x07\x42\0\x3a" + size + graph


def json_list(item: bytes, count: int) -> bytes:
    return b'{"a":[' + item * count + b"]}"


def boxes(count: int, side: int) -> bytes:
    box = b'{"x":0,"y":0,"width":%d,"height":%d}' % (side, side)
    return b'{"path":"%s","detections":[%s]}' % (bytes(PHOTO), b",".join([box] * count))


def labels(photos: int, form: bytes) -> bytes:
    """A line of this `form` for each photo, in 512 MiB."""
    return b"".join(form % number for number in range(photos)).ljust(512 << 20)


def coco(boxes: int) -> bytes:
    """The outlines of the objects fill nearly 512 MiB."""
    outline = b"1," * ((512 << 20) // boxes // 2 - 30)
    box = b'{"image_id":1,"bbox":[0,0,9,9],"segmentation":[[%s1]]}' % outline
    images = b'[{"id":1,"file_name":"a.jpg"}]'
    return b'{"images":%s,"annotations":[%s]}' % (images, b",".join([box] * boxes))


def credited_png(length: int) -> bytes:
    xmp = (
        b'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description '
        b'xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:Credit="%s"/></r:RDF>' % (b"a" * length)
    )
    return png(9, 9, (b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp))


def trials() -> list[Trial]:
    frames, model = "detect in --all-frames", f"detect {PHOTO} -c ./in"
    blur, crop = (f"{it} {PHOTO} -o out --boxes in" for it in ("blur", "crop"))
    text = (b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(1 << 28), 1))
    credit = "blur in -o out.png --overwrite --metadata rights"
    # At 25 frames a second, each second of the hold delays 75 frames.
    pipe = "blur --quick --roi 0,0,32,32 --hold {} -o - -".format
    train, info = "train in -o out.xml", b"%d.jpg 0\n"
    record = b'{"path":"%d.jpg","detections":[{"x":0,"y":0,"width":9,"height":9}]}\n'
    previews: list[Tags] = [{254: [1]}] * 64
    return [
        Trial("2^28 pixels", lambda: png(16384, 16384), "detect in"),
        Trial("  with the network", lambda: png(16384, 16384), "detect in -c yunet --roi 0,0,9,9"),
        Trial("  in RGBA", lambda: png(16384, 16384, channels=4), "detect in", 1, "out of memory"),
        Trial("  and one more row", lambda: png(16384, 16385), "detect in", 1, "pixels allowed"),
        Trial("a file of 1.5 GB", PHOTO.read_bytes, "detect in", length=1_500_000_000),
        Trial("  of 2 GiB", PHOTO.read_bytes, "detect in", 1, "out of memory", 1 << 31),
        Trial("  on standard input", PHOTO.read_bytes, "detect -", 0, "", (1 << 31) + 1),
        Trial("frames of 2^24 pixels", lambda: gif(4096, 12), frames),
        Trial("  blurred", lambda: gif(4096, 3), "blur in -o out.png --quick"),
        Trial("  larger", lambda: gif(4097, 2), frames, 1, "pixels allowed"),
        Trial("65,536 frames", lambda: gif(1, 65536), frames),
        Trial("  one more", lambda: gif(1, 65537), frames, 1, "frames allowed"),
        Trial("65,536 pages", lambda: tiff(b"\0", [{}] * 65536), frames),
        Trial("  one more", lambda: tiff(b"\0", [{}] * 65537), frames, 1, "frames allowed"),
        Trial(
            "2^24 frames of video, and one", lambda: y4m(1, 2**24 + 1), "detect in -l", 1, "allowed"
        ),
        Trial("video frames of 2^28 pixels", lambda: y4m(16384, 4), "detect in --min-size 999"),
        Trial("64 previews", lambda: tiff(b"\0", [{}, *previews, {}]), frames),
        Trial("  more", lambda: tiff(b"\0", [{}, *previews * 2, {}]), frames, 1, "64 previews"),
        Trial("32 samples a pixel", lambda: tiff(bytes(32), [{277: [32]}]), "detect in"),
        Trial("  one more", lambda: tiff(bytes(33), [{277: [33]}]), "detect in", 1, "samples"),
        Trial("2^24 strips", lambda: shared_strips(1 << 24, 2), "detect in"),
        Trial("512 MiB read again", lambda: shared_strips(1 << 10, 1 << 19), "detect in"),
        Trial("  more", lambda: shared_strips(1 << 20, 1 << 19), "detect in", 1, "far more data"),
        Trial("99 empty JPEG scans", lambda: progressive_jpeg(5792, 99), "detect in", 0, "JPEG"),
        Trial("  100,000", lambda: progressive_jpeg(5792, 100_000), "detect in", 1, "scans"),
        Trial("  of more pixels", lambda: progressive_jpeg(5800, 1), "detect in", 1, "JPEG"),
        Trial("256 MiB of text in a PNG", lambda: png(9, 9, text), "detect in"),
        Trial("64,000 bytes of XMP to copy", lambda: credited_png(64_000), credit),
        Trial("  65,000", lambda: credited_png(65_000), credit, 1, "65000 bytes"),
        Trial("1,000 frames of 1 MiB waiting", lambda: y4m(1024, 1200), pipe(13.3)),
        Trial("  more", lambda: y4m(1024, 1), pipe(13.4), 1, "1000 of this size"),
        Trial("  larger", lambda: y4m(2048, 1), pipe(13.3), 1, "256 of this size"),
        Trial("2 MiB of ONNX", lambda: onnx_of_empty_nodes(1 << 21), model, 2, "0 convolutions"),
        Trial("  more", lambda: onnx_of_empty_nodes(1 << 21), model, 2, "MiB", 3 << 20),
        Trial("3,000,000 marks of JSON", lambda: json_list(b"1,", 2_999_990), model, 2, "<a>"),
        Trial("  of empty pairs", lambda: json_list(b":,", 1_499_990), model, 2, "elements"),
        Trial("  64 MiB of them", lambda: json_list(b"1,", 33_000_000), model, 2, "limit"),
        Trial("64 MiB of YAML's lines", lambda: b"a:" + b"\n" * 67_000_000, model, 2, "<a>"),
        Trial("a million boxes", lambda: boxes(1_000_000, 2), blur),
        Trial("a box of 2^26 pixels a side", lambda: boxes(1, 1 << 26), blur),
        Trial("  cropped to 4,096", lambda: boxes(1, 1 << 26), f"{crop} --size 4096"),
        Trial("  larger", lambda: boxes(1, 1 << 27), blur, 2, "larger"),
        Trial("2,000,000 labels in 512 MiB", lambda: coco(1_999_998), train, 2, "no such photo"),
        Trial("  as records", lambda: labels(1_000_000, record), train, 2, "no such photo"),
        Trial("  as an info file", lambda: labels(2_000_000, info), train, 2, "has a box"),
        Trial("  one more", lambda: labels(2_000_001, info), train, 2, "photos and boxes"),
        Trial("  longer", bytes, train, 2, "512 MiB", (512 << 20) + 1),
    ]


def passes(trial: Trial, haarscan: str, directory: Path) -> bool:
    path = directory / "in"
    path.write_bytes(trial.content())
    os.truncate(path, trial.length or path.stat().st_size)
    # GNU time is small, so the peak that the command inherits from it is too.
    command = ["time", "-qf", "%M", haarscan, *trial.arguments.split(), "-d", "cpu", "-j", "4"]
    started = time.perf_counter()
    with path.open() as stdin:
        run = subprocess.run(
            command,
            cwd=directory,
            stdin=stdin if " -" in trial.arguments[-2:] else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES,) * 2),
        )
    *messages, kibibytes = run.stderr.splitlines()
    said = " ".join(messages)
    is_right = run.returncode == trial.status and trial.message in said
    figures = f"{time.perf_counter() - started:6.1f} s {int(kibibytes) * 1024 / 1e6:6.0f} MB"
    verdict = "ok   " if is_right else "WRONG"
    print(f"{verdict} {trial.name:32}{figures}  exit {run.returncode}  {said[:110]}", flush=True)
    return is_right


def main() -> None:
    haarscan = os.path.abspath(sys.argv[1]) if sys.argv[1:] else "haarscan"
    with tempfile.TemporaryDirectory() as directory:
        verdicts = [passes(trial, haarscan, Path(directory)) for trial in trials()]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
