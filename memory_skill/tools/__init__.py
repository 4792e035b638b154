"""Memory as tools for a model: plain functions that return text, for any framework and for MCP."""
