"""Measurements of recall quality and speed. See docs/benchmarks.md."""
