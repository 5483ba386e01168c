#!/usr/bin/env bash
# Runs the tests of video and of HEIC with other versions of ffmpeg and libheif than the system's.
#
#   scripts/test_versions.sh [PACKAGE...]
#
# A package is conda-forge's, such as ffmpeg=6.1, and micromamba installs it under target/versions.
# `system` stands for what is installed already, which on Debian 12 is ffmpeg 5.1 and libheif 1.15.
# The default is that, the oldest ffmpeg that is supported, libheif 1.19, and the newest of both.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=("$@")
[[ $# -gt 0 ]] || packages=(system ffmpeg=4.4 ffmpeg libheif=1.19 libheif)
run_tests() { cargo test --locked --quiet --test cli -- --ignored "$@"; }

failed=()
for package in "${packages[@]}"; do
  prefix=$PWD/target/versions/${package/=/-}
  if [[ $package != system ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$package"
    printf '\n== %s\n' "$(basename "$prefix"/conda-meta/"${package%=*}"-[0-9]*.json .json)"
  fi
  case $package in
    system) printf '\n== system\n' && run_tests ffmpeg libheif ;;
    ffmpeg*) PATH=$prefix/bin:$PATH run_tests ffmpeg ;;
    libheif*) HAARSCAN_LIBHEIF=$prefix/lib/libheif.so.1 run_tests libheif ;;
    *) echo "$package is neither ffmpeg nor libheif" >&2 && false ;;
  esac || failed+=("$package")
done
[[ ${#failed[@]} == 0 ]] || { echo "failed: ${failed[*]}" >&2 && exit 1; }
