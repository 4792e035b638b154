"""Memory for coding agents, in Markdown that people can read, diff and commit."""

__version__ = "0.1.0"
