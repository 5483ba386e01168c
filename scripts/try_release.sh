#!/usr/bin/env bash
# Unpacks each archive and installs each wheel that scripts/release.sh has built, and finds and blurs
# a face with it. The Linux ones run under qemu, on glibc 2.17 and on an old processor.
#
# It needs micromamba, unzip, and Debian's qemu-user, wine and wine64.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/cross.sh
use_rust
use_linkers
use_wine

DIST=$PWD/dist
OPENCV_FACE='"x":176,"y":66,"width":96,"height":96,"neighbors":38,"score":56.38961085677147'
PROGRAM='
import haarscan
[face] = haarscan.Detector().detect("assets/astronaut.jpg")
assert (face.x, face.y, face.width, face.height) == (176, 66, 96, 96), face
haarscan.Redactor().blur_file("assets/astronaut.jpg", "from-python.jpg")'

scratch=$(mktemp --directory)
trap 'rm -r "$scratch"' EXIT
for archive in "$DIST"/*.tar.gz; do tar --extract --file "$archive" --directory "$scratch"; done
unzip -q "$DIST"/*.zip -d "$scratch"

# Usage: try TARGET WHEEL_PLATFORM COMMAND PYTHON LAUNCHER...
try() {
  local platform=$2 command=$3 python=$4 launcher=("${@:5}")
  echo "== $1"
  cd "$scratch"/haarscan-*-"$1"
  # Wine 8 cannot run numpy 2.
  pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile --target site \
    --only-binary :all: --platform "$platform" --python-version 3.11 "$DIST"/*"$platform"*.whl 'numpy<2'
  for program in "./$command" "site/bin/$command"; do
    "${launcher[@]}" "$program" detect assets/astronaut.jpg | grep --fixed-strings "$OPENCV_FACE"
  done
  "${launcher[@]}" "./$command" blur assets/astronaut.jpg -o from-command.jpg
  PYTHONPATH=site "${launcher[@]}" "$python" -c "$PROGRAM"
  cmp from-{command,python}.jpg
  sha256sum from-command.jpg
}

# Usage: try_linux ARCHITECTURE CONDA_PLATFORM PROCESSOR
try_linux() {
  local python=$CROSS/python-$2 root=$LINKERS/$1-conda-linux-gnu/sysroot
  provide "$python" --platform "$2" python=3.11
  try "$1-unknown-linux-gnu" "manylinux2014_$1" haarscan "$python/bin/python3.11" \
    "qemu-$1" -cpu "$3" -L "$root" -E "LD_LIBRARY_PATH=$root/lib64:$python/lib"
}

try_linux x86_64 linux-64 Nehalem
try_linux aarch64 linux-aarch64 cortex-a53
provide "$CROSS/python-win-64" --platform win-64 python=3.11
try x86_64-pc-windows-gnu win_amd64 haarscan.exe "$CROSS/python-win-64/python.exe" wine
