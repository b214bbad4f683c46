"""The README and the pages under docs/: every example runs, and every link and flag exists."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
