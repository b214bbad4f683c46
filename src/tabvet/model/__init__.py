"""Plain data shared by every layer: types and their spellings, results, errors, files."""
