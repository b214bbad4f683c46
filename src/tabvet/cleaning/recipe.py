"""Recipes: approved fixes as readable YAML, to be replayed on other data."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from ruamel.yaml import YAML

from tabvet.cleaning.fixes import Fix, Risk, graver
from tabvet.contract.document import Origin, read_yaml
from tabvet.contract.options import as_written, read_options
from tabvet.model.errors import UsageError
from tabvet.model.files import write_text
from tabvet.model.types import Options

RECIPE_VERSION = 1


class Step(Options, kw_only=True):
    """Neighbouring steps with the same `round` see the same data, as when they were approved."""

    id: str
    risk: Risk
    round: int | None = None
    fix: Fix

    @property
    def real_risk(self) -> Risk:
        return graver(self.risk, self.fix.least_risk())


class Recipe(Options, kw_only=True):
    """`notes` says what was left out."""

    version: Literal[1]
    notes: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        if len({step.id for step in self.steps}) < len(self.steps):
            raise ValueError("two steps have the same id")

    @classmethod
    def load(cls, recipe: "RecipeLike") -> "Recipe":
        if isinstance(recipe, Recipe):
            return recipe
        document, origin = recipe, Origin("recipe")
        if not isinstance(recipe, Mapping):
            try:
                text = Path(recipe).read_text(encoding="utf-8-sig")
            except (OSError, UnicodeError) as error:
                reason = getattr(error, "strerror", "it must be saved as UTF-8")
                raise UsageError(f"cannot read the recipe: {reason}", where=str(recipe)) from None
            document, origin = read_yaml(text, str(recipe))
        version = document.get("version") if isinstance(document, Mapping) else None
        if isinstance(version, int) and version > RECIPE_VERSION:
            raise UsageError("a newer tabvet wrote this recipe. Upgrade.", where=origin.label)
        return read_options(cls, as_written(document), origin)

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(msgspec.json.encode(self)))

    def to_yaml(self) -> str:
        text, yaml = io.StringIO(), YAML()
        yaml.default_flow_style, yaml.width = False, 1 << 20
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.dump(self.to_dict(), text)
        return f"# Apply with: tabvet replay RECIPE DATA -o OUT\n{text.getvalue()}"

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path), self.to_yaml())


RecipeLike = Recipe | Mapping[str, Any] | str | os.PathLike[str]
