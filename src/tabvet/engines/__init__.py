"""Engines answer measures about a table, where the table lives."""
