"""Keeping a store's files and settings in order."""
