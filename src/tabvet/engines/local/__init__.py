"""The local engine: files and frames, streamed through Polars."""
