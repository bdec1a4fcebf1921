#!/bin/sh
# Takes the hook out of the agent's settings, and offers to remove the weights and the binary.
set -eu

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
dir=${JEV_HOOK_DIR:-$HOME/.local/bin}

# Keeps --dir for itself and passes on the other flags.
previous=
for flag; do
    shift
    case $previous:$flag in
        --dir:*) dir=$flag ;;
        *:--dir) ;;
        *:--dir=*) dir=${flag#--dir=} ;;
        *:-h | *:--help)
            echo "Usage: ./uninstall.sh [--project] [--dir=PATH] [--agent=NAME] [--remove-weights]"
            exit 0
            ;;
        *) set -- "$@" "$flag" ;;
    esac
    previous=$flag
done
case $dir in \~/*) dir=$HOME/${dir#\~/} ;; esac

installed=$dir/clear-head
for binary in "$installed" "$here/clear-head" "$here/target/release/clear-head" "$(command -v clear-head || true)"; do
    [ -f "$binary" ] && [ -x "$binary" ] && break
done
if [ ! -x "$binary" ]; then
    echo "error: no clear-head binary is in $dir; name its folder with --dir=PATH" >&2
    exit 2
fi
"$binary" uninstall "$@"

[ -f "$installed" ] || exit 0
answer=
if [ -t 0 ]; then
    printf 'Remove %s? Hooks for other agents and projects need it. [y/N] ' "$installed"
    read -r answer || true
fi
case $answer in
    [yY] | [yY][eE][sS]) rm -- "$installed" && echo "Removed the binary." ;;
    *) printf 'The binary stays at %s.\n' "$installed" ;;
esac
