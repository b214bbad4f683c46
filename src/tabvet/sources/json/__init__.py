"""JSON Lines, and JSON arrays of objects, streamed.

`splitting` cuts either into the texts of single records. Those that share a shape are taken apart
by one pattern, in `shapes`. The rest go to the standard library's parser, in `exact`.
"""
