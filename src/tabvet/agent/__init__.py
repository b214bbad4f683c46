"""Tools for AI agents, behind a host that they cannot reconfigure.

The `host` decides what a call may touch, has a `worker` run it in `isolation`, and leaves one of
the `receipts`. The host itself never reads data, and does not load Polars.
"""
