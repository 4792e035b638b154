"""GitHub Copilot, in its CLI and in VS Code: where it is wired, and the dialect of its hooks."""
