"""Stores without SQL. Their rows are read once, to the end, and checked by the local engine."""
