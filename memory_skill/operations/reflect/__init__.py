"""Reflection: all that is mechanical in turning experiences into beliefs, patterns and summaries."""
