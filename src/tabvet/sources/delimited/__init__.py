"""Delimited text, read fast and never misread.

Polars is the fastest parser, but it pads short rows and mangles stray quotes. So a file is cut into
`blocks`, and Polars' reading of a block is kept only where `regular` proves it right. Any other
block goes to `irregular`, which takes its odd lines apart with the exact reader in `records`.
"""
