"""Pure functions on numbers and names."""
