"""Real servers for tests and benchmarks, one module each, built on `launch`."""
