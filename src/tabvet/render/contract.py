"""A contract as the YAML that one would save."""

from tabvet.contract.editing import as_yaml
from tabvet.contract.loading import Contract


def text(contract: Contract) -> str:
    return as_yaml(contract.to_dict()).rstrip("\n")
