#!/usr/bin/env bash
# Builds what a release ships into dist/: an archive of the command and a wheel for each platform.
#
# It needs Linux on x86-64, with micromamba, Python, jq, zip and the C compiler that Rust links with.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/cross.sh
use_rust
use_linkers

HOST=x86_64-unknown-linux-gnu
targets=("$HOST" aarch64-unknown-linux-gnu x86_64-pc-windows-gnu)

python3 -m venv "$CROSS/python"
PATH=$CROSS/python/bin:$PATH
pip install --quiet --disable-pip-version-check maturin auditwheel

# The messages of panics name source files, which should not give away the builder's folders.
export RUSTFLAGS="--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo --remap-path-prefix=$PWD=."
export CARGO_PROFILE_RELEASE_STRIP=true HAARSCAN_PTX=check
version=$(cargo pkgid | sed 's/.*[#@]//')

# Both kinds of download carry these notices. The wheel finds them by its `license-files`.
python scripts/crate_notices.py "${targets[@]}" >assets/CRATES-NOTICE
cp "$RUST/share/doc/rust/COPYRIGHT-library.html" assets/RUST-NOTICE.html
runtime=$(jq --raw-output .extracted_package_dir "$LINKERS"/conda-meta/mingw-w64-*-crt-*.json)
cp "$runtime/info/licenses/COPYING" assets/MINGW-NOTICE
trap 'rm assets/{CRATES-NOTICE,RUST-NOTICE.html,MINGW-NOTICE}' EXIT

build_wheel() {
  local options=(--config-settings "build-args=--compatibility manylinux2014 --auditwheel check")
  [[ $target == *linux* ]] || options=()
  CARGO_BUILD_TARGET=$target pip wheel --quiet --disable-pip-version-check --no-build-isolation \
    --no-deps --wheel-dir dist "${options[@]}" .
  [[ $target != *linux* ]] || auditwheel show dist/haarscan-"$version"-*_"${target%%-*}".whl
}

# It takes the command that was built for the wheel. The host's build writes the texts.
build_archive() {
  local name=haarscan-$version-$target haarscan=$CARGO_TARGET_DIR/$HOST/release/haarscan
  local folder=dist/$name suffix=
  [[ $target == *linux* ]] || suffix=.exe
  mkdir -p "$folder/completions"
  cp "$CARGO_TARGET_DIR/$target/release/haarscan$suffix" "$folder"
  cp --recursive --parents README.md CHANGELOG.md LICENSE docs \
    assets/{README.md,astronaut.jpg,*NOTICE*,*/NOTICE} "$folder"
  "$haarscan" man >"$folder/haarscan.1"
  for pair in bash:haarscan.bash zsh:_haarscan fish:haarscan.fish powershell:_haarscan.ps1 elvish:haarscan.elv; do
    "$haarscan" completions "${pair%:*}" >"$folder/completions/${pair#*:}"
  done
  case $target in
    *linux*) tar --create --gzip --owner=0 --group=0 --directory dist --file "$folder.tar.gz" "$name" ;;
    *) (cd dist && zip --quiet --recurse-paths --filesync "$name.zip" "$name") ;;
  esac
  rm -r "$folder"
}

rm -rf dist
for target in "${targets[@]}"; do
  build_wheel
  build_archive
done
(cd dist && sha256sum haarscan-* | tee SHA256SUMS)
