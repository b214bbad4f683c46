"""The workspace: the contract's folder, whose state lives in `.tabvet/`."""

from pathlib import Path

STATE_FOLDER = ".tabvet"


def state_path(workspace: Path, *parts: str, create: bool = False) -> Path:
    """A path in the state folder. `create` makes that folder, owner-only and ignored by git."""
    folder = workspace / STATE_FOLDER
    if create:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        ignore = folder / ".gitignore"
        if not (ignore.exists() and ignore.stat().st_size):  # a kill or a full disk left it empty
            ignore.write_text("*\n", encoding="utf-8")
    return folder.joinpath(*parts)
