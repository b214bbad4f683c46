"""What the app remembers for a workspace."""

from pathlib import Path

import msgspec

from tabvet.model.errors import UsageError
from tabvet.model.files import write_text
from tabvet.model.workspace import state_path

SETTINGS_VERSION = 1
_FILE = "app.json"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    version: int = SETTINGS_VERSION
    auto_scan: bool = True


def load_settings(workspace: Path) -> Settings:
    if not (path := state_path(workspace, _FILE)).exists():
        return Settings()
    try:
        settings = msgspec.json.decode(path.read_bytes(), type=Settings)
    except (OSError, msgspec.DecodeError) as error:
        raise UsageError(f"cannot read it: {error}. Delete it.", where=str(path)) from None
    if settings.version > SETTINGS_VERSION:
        raise UsageError("a newer tabvet wrote this. Upgrade, or delete it.", where=str(path))
    return settings


def save_settings(workspace: Path, *, auto_scan: bool) -> None:
    settings = msgspec.structs.replace(load_settings(workspace), auto_scan=auto_scan)
    write_text(state_path(workspace, _FILE, create=True), msgspec.json.encode(settings).decode())
