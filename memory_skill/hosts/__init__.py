"""Coding agents' clients: wiring, hooks and the MCP server."""

NAMES = ("claude", "codex", "cursor", "gemini")
