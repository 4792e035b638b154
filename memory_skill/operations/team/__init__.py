"""Sharing memory: the roster, sync, conflicts and areas."""
