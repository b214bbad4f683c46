"""Runs the `main.py` here. An expected error is a message, and a fault in the code a traceback."""

import os
import runpy
import sys

from tabvet.model.errors import TabvetError

os.dup2(2, 1)  # standard output is kept for the report
try:
    runpy.run_path("main.py", run_name="__main__")
except TabvetError as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)
