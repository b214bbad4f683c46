"""Committing versions to a lakeFS branch, through the official SDK."""

import os
import re
from typing import Any

from tabvet.cleaning.ledger import Version
from tabvet.cleaning.patch import Patch
from tabvet.cleaning.rewriting import natural_suffix, write_table
from tabvet.model.errors import MissingExtraError, SourceError, UsageError
from tabvet.model.scratch import Scratch
from tabvet.sources.table import Table

# The same that lakectl reads.
VARIABLES = (
    "LAKECTL_SERVER_ENDPOINT_URL",
    "LAKECTL_CREDENTIALS_ACCESS_KEY_ID",
    "LAKECTL_CREDENTIALS_SECRET_ACCESS_KEY",
)
_PATIENCE = {"_request_timeout": (10, 600)}


class Branch:
    """`lakefs://REPOSITORY/BRANCH`, perhaps with the path of the table, or a folder for it."""

    def __init__(self, url: str) -> None:
        if not (parts := re.fullmatch(r"lakefs://([\w-]+)/([\w.-]+)(?:/(.*))?", url)):
            raise UsageError("a store must be like lakefs://REPOSITORY/BRANCH[/PATH]")
        self.url, self._place, self._path = url, (parts[1], parts[2]), parts[3] or ""
        try:
            import lakefs_sdk
            from lakefs_sdk.client import LakeFSClient
        except ImportError:
            raise MissingExtraError("A lakeFS store", "lakefs") from None
        if unset := [name for name in VARIABLES if not os.environ.get(name)]:
            raise UsageError(f"set {', '.join(unset)} in the environment", where=url)
        host, key, secret = (os.environ[name] for name in VARIABLES)
        self._sdk: Any = lakefs_sdk
        self._client: Any = LakeFSClient(
            self._sdk.Configuration(host, username=key, password=secret)
        )  # type: ignore[no-untyped-call]

    def commit(self, table: Table, stem: str, version: Version) -> str:
        """Make the table the branch's copy, and give the commit's id."""
        from urllib3.exceptions import HTTPError

        suffix, path = natural_suffix(table), self._path
        if not path or path.endswith("/"):
            path += stem + suffix
        try:
            self._require_clean(path)
            with Scratch() as folder:
                write_table(table, Patch(), copy := folder / f"table{suffix}")
                upload = self._client.objects_api.upload_object
                upload(*self._place, path, content=str(copy), **_PATIENCE)
            creation = self._sdk.CommitCreation(
                message="\n".join(
                    [f"Make version {version.number} of {path} current", *version.fixes]
                ),
                metadata={"tabvet_version": str(version.number), "sha256": version.digest},
                allow_empty=True,
            )
            return str(self._client.commits_api.commit(*self._place, creation, **_PATIENCE).id)
        except self._sdk.ApiException as error:
            reason = f"lakeFS answered {error.status} {error.reason}: {str(error.body)[:200]}"
        except (HTTPError, ValueError) as error:  # the second is a reply that is not lakeFS's
            reason = f"no usable answer from {VARIABLES[0]} ({type(error).__name__})"
        raise SourceError(f"{reason}. The current version is unchanged.", where=self.url)

    def _require_clean(self, path: str) -> None:
        """A commit takes all that is staged, which must not include other people's work."""
        staged = self._client.branches_api.diff_branch(*self._place, amount=2, **_PATIENCE).results
        if other := next((each.path for each in staged if each.path != path), None):
            raise UsageError(
                f"the branch has uncommitted changes, such as {other!r}. "
                "Commit or reset them, or use a branch of its own.",
                where=self.url,
            )
