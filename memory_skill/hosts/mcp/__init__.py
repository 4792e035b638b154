"""The MCP server: `Memory` as tools. Needs the `mcp` extra, and is slow to import."""
