#!/usr/bin/env bash
# Runs the tests for Linux on Arm under qemu, and for Windows under Wine, from Debian on x86-64.
#
#   scripts/test_platforms.sh arm|windows [PART OF A TEST'S NAME] [OPTIONS OF THE TESTS]
#
# It needs micromamba, and Debian's qemu-user and qemu-user-binfmt, or its wine and wine64.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=${1:?say arm or windows}
shift

source scripts/cross.sh
use_rust
use_linkers

set_up_arm() {
  target=aarch64-unknown-linux-gnu
  haarscan=$CARGO_TARGET_DIR/$target/debug/haarscan
  export QEMU_LD_PREFIX=$LINKERS/aarch64-conda-linux-gnu/sysroot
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
  use_wine
  launcher=() left_out=()
  haarscan=$CARGO_TARGET_DIR/haarscan-under-wine
  mkdir -p "$CARGO_TARGET_DIR"
  printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$CARGO_TARGET_DIR/$target/debug/haarscan.exe" >"$haarscan"
  chmod +x "$haarscan"
}

"set_up_$platform"
"${launcher[@]}" cargo test --locked --target "$target" --no-fail-fast -- "${left_out[@]/#/--skip=}" "$@"

if [[ ${1-parity} == parity && -d ../shared ]]; then
  [[ -d .cases ]] || ../shared/tools/opencv4 ../shared/tools/parity_cases.py .cases
  "${launcher[@]}" .cases/parity .cases "$haarscan" --device cpu
fi
