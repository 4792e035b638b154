"""Coding agents' clients: a folder for each, and the wiring, hooks and MCP server that they share."""
