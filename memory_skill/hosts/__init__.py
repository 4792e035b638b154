"""Coding agents' clients: wiring, hooks and the MCP server."""
