"""Reflection: all that is mechanical in turning experiences into beliefs, patterns and summaries.

Nothing is imported here, because `decay` is on every hook's path.
"""
