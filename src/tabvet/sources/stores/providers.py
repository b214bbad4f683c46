"""Each cloud's usual credentials, as settings that both obstore and Polars take.

Both sit on the same Rust library, which reads most of each provider's variables by itself.
"""

import os
import shutil
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.sources.stores.address import Address

# botocore renews a key that has less than ten minutes left, so one that it hands out lasts this.
_KEY_LIFE = timedelta(minutes=9)


class Provider(NamedTuple):
    extra: str
    root: str  # the bucket's URL
    settings: dict[str, str]
    advice: str  # for when access is refused
    keys: Callable[[], dict[str, Any]] | None = None  # gives S3's keys, renewed as they expire


def provider_of(address: Address, label: str) -> Provider:
    if address.password or (address.query and not address.scheme.startswith("a")):
        raise SourceError(
            "this store takes its credentials and settings from the environment, not the URL",
            where=label,
        )
    if address.scheme.startswith("s3"):
        return _amazon(address, label)
    return _google(address) if address.scheme.startswith("g") else _azure(address, label)


def _amazon(address: Address, label: str) -> Provider:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
    except ImportError:
        raise MissingExtraError("S3", "s3") from None

    def asking(question: Callable[[], Any]) -> Any:
        try:
            return question()
        except (BotoCoreError, ClientError) as error:
            message = f"cannot get AWS credentials ({type(error).__name__}). Check AWS_PROFILE."
            raise SourceError(message, where=label) from None

    def keys() -> dict[str, Any]:
        current = asking(credentials.get_frozen_credentials)
        return {
            "access_key_id": current.access_key,
            "secret_access_key": current.secret_key,
            "token": current.token,
            "expires_at": datetime.now(UTC) + _KEY_LIFE,
        }

    session = Session()
    profile, credentials = asking(session.get_scoped_config), asking(session.get_credentials)
    settings = _given(
        region=_variable("AWS_REGION", "AWS_DEFAULT_REGION") or profile.get("region", "us-east-1"),
        endpoint=_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        or profile.get("endpoint_url"),
        skip_signature=None if credentials else "true",
    )
    advice = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    if credentials:
        keys()  # so that a lapsed login is told as such
        advice = "Check the AWS credentials, and what they may read."
    return Provider("s3", f"s3://{address.host}", settings, advice, credentials and keys)


def _azure(address: Address, label: str) -> Provider:
    """`az://container/...`, or `abfs://container@account.dfs.core.windows.net/...`."""
    pairs = os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";")
    stated = dict(pair.strip().split("=", 1) for pair in pairs if "=" in pair)
    account = address.user and address.host.partition(".")[0]
    if account and stated.get("AccountName", account) != account:
        stated = {}
    account = account or stated.get("AccountName")
    account = account or _variable("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")
    if not account:
        raise SourceError(
            "name the storage account: set AZURE_STORAGE_ACCOUNT_NAME, or write "
            "abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH",
            where=label,
        )
    suffix = stated.get("EndpointSuffix")
    signature = address.query or stated.get("SharedAccessSignature")
    key = stated.get("AccountKey") or _variable("AZURE_STORAGE_KEY")
    ways = ("KEY", "TOKEN", "SECRET", "TOKEN_FILE", "SIGNATURE", "CLIENT_ID")
    preset = any(name.startswith("AZURE_") and name.endswith(ways) for name in os.environ)
    settings = _given(
        account_name=account,
        account_key=None if signature else key,
        sas_key=signature,
        endpoint=stated.get("BlobEndpoint")
        or _variable("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT")
        or (suffix and f"https://{account}.blob.{suffix}"),
        use_azure_cli=not (signature or key or preset) and shutil.which("az") and "true",
    )
    advice = "Set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT_KEY, or run az login."
    return Provider("azure", f"az://{address.user or address.host}", settings, advice)


def _google(address: Address) -> Provider:
    emulator = _variable("STORAGE_EMULATOR_HOST")
    settings = _given(base_url=emulator, skip_signature=emulator and "true")
    advice = "Set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login."
    return Provider("gcs", f"gs://{address.host}", settings, advice)


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _given(**settings: object) -> dict[str, str]:
    return {name: str(value) for name, value in settings.items() if value}
