"""Understanding a table: inference, profiles and comparisons."""
