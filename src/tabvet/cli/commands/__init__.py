"""Each module here is the command of its name, held in `command`.

They import the library inside their functions, so that `--help` stays instant.
"""
