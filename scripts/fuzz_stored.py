#!/usr/bin/env python3
"""Damages what the command stores beside its results, and checks that it never panics or hangs.

    python3 scripts/fuzz_stored.py target/debug/haarscan [SECONDS]

The readers of those files are in the command, where the targets of fuzz/ cannot reach them. A debug
build also catches overflows. It needs Linux, and extended attributes in the temporary directory.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

DATA = Path(__file__).resolve().parent.parent / "tests/data"
MAX_SECONDS = 20
MARK = "user.haarscan"
BLUR = "blur in -o out -d cpu -c lbp_frontalface"
RESUME, CORRECT = f"{BLUR} --records all.jsonl --resume", f"{BLUR} --boxes all.jsonl"
REVIEW = "review all.jsonl --no-open"
TOKENS = [b"", b"0", b"-1", b"0.5", b"1e308", b"null", b"[]", b"{}", b'"\\u0000"', b"\n", b"\xff"]
TOKENS += [b"%d" % (2**bits - 1) for bits in (26, 31, 32, 63, 64)]
TOKENS += [b'1,"%s":%s' % (key, value) for key in (b"until", b"track") for value in TOKENS]


def damaged(content: bytes) -> bytes:
    """Replaces a few numbers, texts or short stretches with tokens, or with other parts."""
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(content))
        values = [value.span() for value in re.finditer(rb'[\d.]+|"[^"]*"', content)]
        stretch = (start, start + random.randrange(20))
        first, end = random.choice(values) if values and random.random() < 0.8 else stretch
        other = random.choice([content[start : start + 200], random.randbytes(end - first)])
        content = content[:first] + random.choice([*TOKENS, other, other]) + content[end:]
    return content


def run(arguments: str) -> None:
    """A review is asked for its overview, is told that a frame was seen, and is then ended."""
    command = [haarscan, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        watchdog = threading.Timer(MAX_SECONDS, process.kill)
        watchdog.start()
        assert process.stdout
        if arguments == REVIEW and (address := process.stdout.readline().decode().strip()):
            seen = Request(
                f"{address}seen?file=0", b"[[0,1]]", {"Content-Type": "application/json"}
            )
            for request in (f"{address}overview", seen):
                with suppress(HTTPError):
                    urlopen(request).close()
            process.terminate()
        messages = process.communicate()[1].decode(errors="replace")
        watchdog.cancel()
    if "panicked" in messages or process.returncode in (101, -6, -9):
        sys.exit(f"haarscan {arguments}, in {Path.cwd()}: {process.returncode}\n{messages}")


haarscan = os.path.abspath(sys.argv[1])
deadline = time.monotonic() + float(sys.argv[2] if sys.argv[2:] else 600)
folder = tempfile.mkdtemp()
os.chdir(folder)
os.mkdir("in")
for sample in ("networks/face.png", "formats/three-frames.gif"):
    shutil.copy(DATA / sample, "in")
run(RESUME)
run(REVIEW)
files = [path for path in Path().rglob("*") if path.is_file() and path.parts[0] != "in"]
contents = {path: path.read_bytes() for path in files}
marks = {path: os.getxattr(path, MARK) for path in files if MARK in os.listxattr(path)}

runs = 0
while time.monotonic() < deadline:
    for path in files:
        path.write_bytes(contents[path])
    for path, mark in marks.items():
        os.setxattr(path, MARK, mark)
    path = random.choice(files)
    if path.parts[0] == "out" or (path in marks and random.random() < 0.2):
        os.setxattr(path, MARK, damaged(marks[path]))
    else:
        path.write_bytes(damaged(contents[path]))
    readers = {".jsonl": [RESUME, CORRECT, REVIEW], ".seen": [REVIEW]}
    run(random.choice(readers.get(path.suffix, [RESUME])))
    runs += 1
shutil.rmtree(folder)
print(f"{runs} runs on {len(files)} files, and no finding")
