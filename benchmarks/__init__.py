"""Benchmarks: `python -m benchmarks [SUITE...]`. docs/performance.md has the method."""
