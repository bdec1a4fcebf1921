#!/bin/sh
# The Claude Code plugin's Stop hook. A plugin cannot build a binary, so this finds the installed one.
for binary in "$HOME/.local/bin/clear-head" "$HOME/.cargo/bin/clear-head" "$(command -v clear-head)"; do
    [ -x "$binary" ] && exec "$binary" hook
done
cat >/dev/null
[ "${JEV_HOOK:-}" = off ] && exit 0
root=$(printf '%s' "${CLAUDE_PLUGIN_ROOT:-.}" | sed 's/[\\"]/\\&/g')
printf '{"systemMessage":"Clear Head did not check this answer, because its binary is not installed. Run: sh \\"%s/install.sh\\" --no-hook"}\n' "$root"
