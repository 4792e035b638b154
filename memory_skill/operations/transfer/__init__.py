"""Bringing memory in from other tools and the project's own files, and taking it out."""
