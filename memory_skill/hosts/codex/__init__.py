"""Codex CLI: where it is wired, and the dialect of its hooks."""
