#!/usr/bin/env bash
# Runs the tests for Linux on Arm under qemu, and for Windows under Wine, from Debian on x86-64.
#
#   scripts/test_platforms.sh arm|windows [PART OF A TEST'S NAME] [OPTIONS OF THE TESTS]
#
# It needs micromamba, and these packages:
#   arm      qemu-user qemu-user-binfmt gcc-aarch64-linux-gnu libc6-dev-arm64-cross
#   windows  wine wine64 gcc-mingw-w64-x86-64
set -euo pipefail
cd "$(dirname "$0")/.."
platform=${1:?say arm or windows}
shift

export CARGO_TARGET_DIR=$PWD/target/platforms
rust=$CARGO_TARGET_DIR/rust
library=$rust/lib/rustlib/src/rust/library

# The standard library is built from its source, so one toolchain serves every target.
if [[ ! -d $library ]]; then
  micromamba create --yes --quiet --prefix "$rust" --channel conda-forge --no-deps \
    rust{,-src,-std-x86_64-unknown-linux-gnu}=1.95.0
fi
export PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std

set_up_arm() {
  target=aarch64-unknown-linux-gnu
  haarscan=$CARGO_TARGET_DIR/$target/debug/haarscan
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
  # Apple's and Arm's own cores have this much, and it spares qemu the emulation of SVE.
  export QEMU_CPU=neoverse-n1
  # The tests start the command themselves, so the kernel must hand it to qemu. This tells it so
  # in a namespace, which needs Linux 6.7 but no root, and changes nothing outside.
  launcher=(unshare --map-root-user --mount sh -euc '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
    exec "$@"' sh)
  left_out=(
    # qemu ignores a limit on memory.
    memory::
    # It refuses seccomp, with which these make system calls fail.
    threads_that_cannot_start without_extended_attributes without_locks has_not_reached_the_disk
    fsync_stands_in
    # These build a mock library, which would be for the host.
    locks_are_mandatory driver:: why_opencl_cannot_be_used a_sound_device a_failed_build a_lost_device a_gpu_that_fails
  )
}

set_up_windows() {
  target=x86_64-pc-windows-gnu
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
  export WINEPREFIX=$CARGO_TARGET_DIR/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  launcher=() left_out=()
  haarscan=$CARGO_TARGET_DIR/haarscan-under-wine
  printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$CARGO_TARGET_DIR/$target/debug/haarscan.exe" >"$haarscan"
  chmod +x "$haarscan"

  # Cargo does not build these two parts of the standard library.
  mkdir -p "$rust/lib/rustlib/$target/lib"
  for object in rsbegin rsend; do
    rustc --target $target --emit "obj=$rust/lib/rustlib/$target/lib/$object.o" "$library/rtstartup/$object.rs"
  done

  # Rust's programs take their random numbers from a library that Wine 8 lacks.
  [[ -d $WINEPREFIX ]] || wineboot --init
  local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -f $random ]] || x86_64-w64-mingw32-gcc -shared -o "$random" -x c - <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
C
}

"set_up_$platform"
"${launcher[@]}" cargo test --locked --target $target --no-fail-fast -- "${left_out[@]/#/--skip=}" "$@"

if [[ ${1-parity} == parity && -d ../shared ]]; then
  [[ -d .cases ]] || ../shared/tools/opencv4 ../shared/tools/parity_cases.py .cases
  "${launcher[@]}" .cases/parity .cases "$haarscan" --device cpu
fi
