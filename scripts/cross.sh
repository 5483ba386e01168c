# shellcheck shell=bash
# The tools that build for other platforms, from Linux on x86-64. Scripts source this file from the
# project's root. micromamba installs the tools from conda-forge, under target/cross.

CROSS=$PWD/target/cross
RUST=$CROSS/rust
LINKERS=$CROSS/linkers

# Usage: provide FOLDER PACKAGE...
provide() {
  [[ -d $1 ]] || micromamba create --yes --quiet --channel conda-forge --prefix "$@"
}

# The standard library is built from its source, so one toolchain serves every platform.
use_rust() {
  provide "$RUST" --no-deps rust{,-src,-std-x86_64-unknown-linux-gnu}=1.95.0
  export PATH=$RUST/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
  export CARGO_TARGET_DIR=$CROSS/build
}

# Linux programs are linked against glibc 2.17, the oldest that Rust supports.
use_linkers() {
  provide "$LINKERS" gcc_impl_{linux-64,linux-aarch64,win-64}=15.2 sysroot_linux-{64,aarch64}=2.17
  # conda-forge's gcc would have each program look for libraries in that folder.
  sed -i "s|-rpath $LINKERS/lib||" "$LINKERS"/lib/gcc/*linux*/*/specs
  export PATH=$PATH:$LINKERS/bin
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-conda-linux-gnu-gcc
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=$LINKERS/bin/x86_64-w64-mingw32-gcc

  # Cargo does not build these two parts of Windows' standard library.
  local object folder=$RUST/lib/rustlib/x86_64-pc-windows-gnu/lib
  mkdir -p "$folder"
  for object in rsbegin rsend; do
    rustc --target x86_64-pc-windows-gnu --emit "obj=$folder/$object.o" \
      "$RUST/lib/rustlib/src/rust/library/rtstartup/$object.rs"
  done
}

use_wine() {
  export WINEPREFIX=$CROSS/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  [[ -d $WINEPREFIX ]] || wineboot --init
  # Rust's programs take their random numbers from a library that Wine 8 lacks.
  local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -f $random ]] || x86_64-w64-mingw32-gcc -shared -o "$random" -x c - <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
C
}
