# The plugin's start hook runs this when the memory-skill command is missing. It says so, once.

# A project with its own copy has hooks that run it. This one never does.
[ -f "${CLAUDE_PROJECT_DIR:-.}/memory/memory-skill.pyz" ] && exit

data=${CLAUDE_PLUGIN_DATA:-$HOME/.local/state/memory-skill}
[ -d "$data/said-missing" ] && exit
mkdir -p "$data/said-missing"

script=$(printf '%s/install.sh' "$CLAUDE_PLUGIN_ROOT" | sed 's/[\\"]/\\&/g')
text="The memory-skill plugin does nothing yet, because its command is not installed. To install it, run: bash \\\"$script\\\" --command-only"
printf '{"systemMessage": "%s", "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "%s"}}\n' "$text" "$text"
