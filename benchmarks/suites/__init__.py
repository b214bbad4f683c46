"""Each module has a `TITLE` and `cases(bench)`, which yields `harness.Case`s."""
