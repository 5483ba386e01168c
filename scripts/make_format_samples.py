"""Writes tests/data/formats: one small picture, as common encoders write it.

It needs Pillow, pillow-heif, tifffile and imagecodecs from PyPI, and Debian's libavif-bin,
libjpeg-turbo-progs, libjxl-tools and libtiff-tools. Run it from the top of the repository.
"""

import io
import itertools
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms

OUT = Path("tests/data/formats").resolve()
WORK = Path(tempfile.mkdtemp())
ASTRONAUT = Image.open("assets/astronaut.jpg")
# The sides of this picture are not multiples of a block or a tile.
SMALL = ASTRONAUT.crop((150, 40, 298, 148)).resize((37, 27))
# libavif's tiles are at least 64 pixels a side.
LARGE = ASTRONAUT.crop((96, 0, 352, 272)).resize((128, 136))


def run(command: str) -> None:
    subprocess.run(command, shell=True, check=True, cwd=WORK, stdout=subprocess.DEVNULL)


def write_tiffs() -> None:
    for mode in ["1", "LA", "P", "RGB", "RGBA", "CMYK"]:
        SMALL.convert(mode).save(WORK / f"{mode}.tif")
    SMALL.convert("1").save(OUT / "bilevel.png")
    SMALL.convert("1").save(OUT / "bilevel-huffman.tif", compression="tiff_ccitt")
    SMALL.convert("P").convert("RGB").save(OUT / "palette.png")
    SMALL.convert("L").save(OUT / "grey.png")
    SMALL.convert("YCbCr").save(OUT / "small-ycbcr.tif", compression="tiff_lzw")
    for name, mode, options in [
        ("bilevel-g3-2d-lsb", "1", "-c g3:2d:fill -f lsb2msb -r 8"),
        ("bilevel-g4-lsb", "1", "-c g4 -f lsb2msb"),
        ("bilevel-g4-tiles", "1", "-c g4 -t -w 16 -l 16"),
        ("grey-alpha-planes", "LA", "-c packbits -p separate"),
        ("palette-big-endian", "P", "-c zip -B -8"),
        ("small-alpha-tiles", "RGBA", "-c lzw:2 -t -w 16 -l 16"),
        ("small-cmyk", "CMYK", "-c zip:2 -r 5"),
        ("small-jpeg-rgb", "RGB", "-c jpeg:r:98 -r 16"),
        ("small-jpeg-ycbcr-tiles", "RGB", "-c jpeg:98 -t -w 16 -l 16"),
    ]:
        run(f"tiffcp {options} {mode}.tif {OUT}/{name}.tif")
    pixels = np.asarray(SMALL)
    for name, samples in [("16", pixels.astype(">u2") * 257), ("float", pixels.astype("f4") / 255)]:
        path = OUT / f"small-{name}-predicted.tif"
        tifffile.imwrite(path, samples, byteorder=">", predictor=True, compression="zlib")


def write_jpegs() -> None:
    SMALL.save(WORK / "small.ppm")
    for sampling in ["3x2", "1x4,1x2,1x2", "1x1,2x2,2x2", "2x1,1x2,1x1"]:
        name = OUT / f"sampled_{sampling.replace(',', '_')}"
        run(f"cjpeg -sample {sampling} -outfile {name}-cjpeg.jpg small.ppm")
        Image.open(f"{name}-cjpeg.jpg").save(f"{name}.png")


def write_jxls() -> None:
    SMALL.save(WORK / "small.png")
    SMALL.transpose(Image.Transpose.ROTATE_90).save(WORK / "turned.jpg", quality=98, exif=exif(6))
    SMALL.save(WORK / "two.png", save_all=True, append_images=[SMALL.rotate(180)], duration=250)
    run(f"cjxl --quiet -d 0 small.png {OUT}/small-lossless.jxl")
    run(f"cjxl --quiet turned.jpg {OUT}/small-turned.jxl")
    run(f"cjxl --quiet -d 0 two.png {OUT}/two-frames.jxl")


def write_heifs() -> None:
    pillow_heif.register_heif_opener()
    turned = LARGE.transpose(Image.Transpose.ROTATE_90)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    turned.save(OUT / "large-turned-icc.heic", quality=70, exif=exif(6), icc_profile=profile)
    deep = (np.asarray(LARGE).astype("<u2") * 257).tobytes()
    pillow_heif.from_bytes("RGB;16", LARGE.size, deep).save(OUT / "large-10-bit.heic", quality=70)
    SMALL.save(
        OUT / "two-frames.heic", save_all=True, append_images=[SMALL.rotate(180)], quality=90
    )
    LARGE.save(WORK / "large.png")
    turned.save(WORK / "turned.png")
    for name, options in [
        ("tiles", "--grid 2x2 --range limited --cicp 1/13/1 large.png"),
        ("turned-10-bit-p3", "--irot 3 --depth 10 --cicp 12/13/6 turned.png"),
    ]:
        run(f"avifenc --min 8 --max 16 {options} {OUT}/large-{name}.avif")


def write_animations() -> None:
    frames = [SMALL.convert("P").convert("RGB") for _ in range(3)]
    frames[1].paste((255, 0, 0), (4, 4, 12, 12))
    frames[2].paste((0, 0, 255), (20, 10, 30, 20))
    first, *rest = frames
    durations = [100, 250, 50]
    for extension, disposal in [("gif", 1), ("png", [0, 2, 0]), ("webp", None)]:
        path = OUT / f"three-frames.{extension}"
        first.save(path, append_images=rest, duration=durations, disposal=disposal, lossless=True)


def write_inks() -> None:
    """Writes CMYK files with a made-up printer's profile, of off-white paper and usual inks."""
    tints = [(0, 0.68, 0.94), (0.93, 0, 0.55), (1, 0.95, 0), (0.14, 0.12, 0.13)]
    inks = np.array(list(itertools.product(np.linspace(0, 1, 5), repeat=4)))
    light = (1 - inks[:, :, None] * (1 - np.array(tints))).prod(axis=1) * (250, 245, 235)
    grid = Image.fromarray(light.astype("u1")[None])
    srgb, lab = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    table = ImageCms.buildTransform(srgb, lab, "RGB", "LAB").apply(grid).tobytes()
    table = bytes(level ^ (0x80 if at % 3 else 0) for at, level in enumerate(table))
    identity, ramp = (np.eye(3, dtype=int) << 16).astype(">u4").tobytes(), bytes(range(256))
    lut = b"mft1\0\0\0\0\x04\x03\x05\0" + identity + 4 * ramp + table + 3 * ramp + bytes(1)
    header = struct.pack(">I4xI", 144 + len(lut), 2 << 24) + b"prtrCMYKLab " + bytes(12) + b"acsp"
    header = header.ljust(68, b"\0") + struct.pack(">3I", 0xF6D6, 0x10000, 0xD32D)
    profile = header.ljust(128, b"\0") + struct.pack(">I4s2I", 1, b"A2B0", 144, len(lut)) + lut
    cmyk = SMALL.convert("CMYK")
    for extension, options in [("jpg", {"quality": 98}), ("tif", {})]:
        cmyk.save(OUT / f"printed.cmyk.{extension}", None, icc_profile=profile, **options)
    printer = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    ImageCms.buildTransform(printer, srgb, "CMYK", "RGB").apply(cmyk).save(OUT / "printed.png")


def exif(orientation: int) -> bytes:
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


OUT.mkdir(exist_ok=True)
SMALL.save(OUT / "small.png")
LARGE.save(OUT / "large.png")
for write in [write_tiffs, write_jpegs, write_jxls, write_heifs, write_animations, write_inks]:
    write()
