# Installs what the full test run needs beyond Node and Rust, on Debian. Sourced by .ci/run, from the project's root.
TOOLS=${TURNKEEP_TOOLS:-$HOME/.cache/turnkeep-tools}
mkdir -p "$TOOLS"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda_packages NAME PACKAGE...: an environment in $TOOLS/NAME, made again when the list changes.
conda_packages() {
  local prefix=$TOOLS/$1
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" = "$*" ] && return
  micromamba create -y -q -p "$prefix" -c conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.packages"
}

debian_packages postgresql openssl busybox zsh chromium qemu-user libc6-arm64-cross libstdc++6-arm64-cross libatomic1-arm64-cross
conda_packages servers seaweedfs actionlint
conda_packages node22 nodejs=22
conda_packages node24 nodejs=24
conda_packages rust rust=1.94.0 rust-src=1.94.0 \
  rust-std-{wasm32-unknown-unknown,aarch64-unknown-linux-gnu,{x86_64,aarch64}-apple-darwin,x86_64-pc-windows-msvc}=1.94.0

if [ ! -x "$TOOLS/zig/bin/cargo-zigbuild" ]; then
  python3 -m venv "$TOOLS/zig"
  "$TOOLS/zig/bin/pip" install -q 'ziglang==0.17.*' 'cargo-zigbuild==0.24.*'
fi

# Runs a command with the Rust that has the other targets, and with zig as their linker.
with_cross_tools() { PATH=$TOOLS/rust/bin:$TOOLS/zig/bin:$PATH "$@"; }
