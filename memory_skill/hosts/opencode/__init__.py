"""OpenCode: where it is wired, the plugin that stands in for hooks, and the dialect of that."""
