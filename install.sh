#!/bin/sh
# Builds Clear Head for this machine, or takes the binary beside this script, and runs its `install`.
set -eu

usage() {
    cat <<'USAGE'
Usage: ./install.sh [--kev | --jev | --rules] [OPTION...]

  --kev         judge with Kev on this machine
  --jev         judge with the hosted Jev API; asks for the key unless TYPESAFE_API_KEY is set
  --rules       use the exact rules alone
                With none of the three, an earlier choice is kept, or you are asked.
  --project     register in the current folder's project, in place of your user settings
  --dir=PATH    where the binary goes (default: ~/.local/bin)
  --agent=NAME  claude (default), codex, copilot, gemini or pi
  --background  the model checks in the background (Claude Code); --foreground undoes it
  --subagents   also check the reports of subagents; --no-subagents undoes it
  --no-hook     register nothing, because the Claude Code plugin does
USAGE
}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

# A mistyped flag should not cost a build.
check_flags() {
    while [ $# -gt 0 ]; do
        case $1 in
            -h | --help) usage && exit 0 ;;
            --kev | --jev | --rules | --project | --background | --foreground) ;;
            --subagents | --no-subagents | --no-hook | --dir=?* | --agent=?*) ;;
            --dir | --agent)
                [ $# -gt 1 ] || fail "$1 needs a value"
                shift
                ;;
            *) fail "unknown flag $1; see ./install.sh --help" ;;
        esac
        shift
    done
}

accelerator() {
    if [ "$(uname -sm)" = "Darwin arm64" ]; then
        echo metal
    elif command -v nvcc >/dev/null 2>&1; then
        echo cuda
    fi
}

# From inside the checkout, so that the current project's Cargo settings and toolchain play no part.
cargo_build() {
    (cd "$here" && cargo build --release --locked --bin clear-head --target-dir "$target" "$@" </dev/null)
}

build() {
    # Both installers leave their folder off the PATH of the shell that ran them.
    PATH=$PATH:$HOME/.cargo/bin:${CUDA_HOME:-/usr/local/cuda}/bin
    if ! command -v cargo >/dev/null 2>&1; then
        [ -f "$binary" ] || fail "building needs Rust, from https://rustup.rs; a release archive holds a ready binary"
        echo "warning: cargo was not found, so the earlier build is installed, which may be out of date." >&2
        return
    fi
    feature=$(accelerator)
    if [ -n "$feature" ]; then
        echo "Building with $feature."
        cargo_build --features "$feature" && "$binary" --version >/dev/null && return
        echo "warning: the $feature build failed or does not start, so the model will run on the CPU." >&2
    fi
    echo "Building for the CPU."
    cargo_build || fail "the build failed; nothing was installed"
}

check_flags "$@"
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
binary=$here/clear-head
if [ ! -f "$binary" ]; then
    target=${CARGO_TARGET_DIR:-target}
    case $target in /*) ;; *) target=$here/$target ;; esac
    binary=$target/release/clear-head
    (build)
fi
[ -x "$binary" ] || fail "$binary is not executable; run chmod +x on it"

# A --dir among the flags overrides this one.
exec "$binary" install "--dir=${JEV_HOOK_DIR:-$HOME/.local/bin}" "$@"
