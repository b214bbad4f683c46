"""The same files give the same results from every store."""

import getpass
import gzip
import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import polars as pl
import pytest
from servers.launch import HOST, free_port
from support import checks, failing_lines, failing_rows

import tabvet
from tabvet.sources.opening import open_table

service = pytest.mark.service


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(content := io.BytesIO())
    return content.getvalue()


FILES = {
    "orders.csv": b'id,qty\n1,5\n2,"-1"\n3,4,extra\n1,2\n',
    "odd name [1] é%20.csv": b"id\n1\n",
    "odd name [1] é%20.parquet": parquet(id=[1]),
    "orders.csv.gz": gzip.compress(b"id\n1\n2\n"),
    "orders.jsonl": b'{"id":1}\n{"id":2,"user":{"name":"a"}}\n',
    "orders.parquet": parquet(id=[1, 2, 2]),
    "days/1.csv": b"id\n1\n",
    "days/2.csv": b"id\n2\n",
    "days/late/3.csv": b"id\n3\n",
    "days/_SUCCESS": b"",
    "days/.4.csv": b"id\n4\n",
    "lake/year=2025/a.parquet": parquet(id=[1]),
    "lake/year=2026/a.parquet": parquet(id=[2]),
    "large.csv": b"id,pad\n"
    + b"".join(b"%d,%b\n" % (n % 89_999, b"x" * 99) for n in range(90_000)),
}


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    for key, content in FILES.items():
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_bytes(content)
    return root


@pytest.fixture(scope="module")
def seaweed():
    from servers import s3

    with s3.serving() as (endpoint, client):
        for bucket in s3.BUCKETS:
            for key, content in FILES.items():
                client.put_object(Bucket=bucket, Key=key, Body=content)
        yield endpoint, client


@pytest.fixture
def s3(seaweed, monkeypatch):
    from servers.s3 import KEY, SECRET

    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed[0])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    return "s3://private/{}"


@pytest.fixture
def gcs(seaweed, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", seaweed[0])
    return "gs://public/{}"


@pytest.fixture(scope="module")
def azurite():
    from azure.storage.blob import BlobServiceClient
    from servers import azure

    with azure.serving() as endpoint:
        stated = f"AccountName={azure.ACCOUNT};AccountKey={azure.KEY};BlobEndpoint={endpoint}"
        container = BlobServiceClient.from_connection_string(stated).create_container("data")
        for key, content in FILES.items():
            container.upload_blob(key, content)
        yield endpoint, stated


@pytest.fixture
def azure(azurite, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azurite[1])
    return "az://data/{}"


@pytest.fixture(scope="module")
def sshd():
    from servers import sftp

    with sftp.serving() as served:
        yield served


@pytest.fixture
def sftp(sshd, on_disk, write):
    port, keys = sshd
    write(".ssh/id_ed25519", (keys / "user").read_text())
    trusted = f"[{HOST}]:{port} {(keys / 'host.pub').read_text()}"
    write(".ssh/known_hosts", f"@cert-authority *.example.com ssh-ed25519 AAAA\n{trusted}")
    return f"sftp://{getpass.getuser()}@{HOST}:{port}{on_disk}/{{}}"


@pytest.fixture
def hdfs(web, on_disk):
    """A stand-in for a name node that sends readers on to a data node."""

    def status(path, name):
        kind, found = "FILE" if path.is_file() else "DIRECTORY", path.stat()
        stamp = int(found.st_mtime * 1000)
        return {
            "pathSuffix": name,
            "type": kind,
            "length": found.st_size,
            "modificationTime": stamp,
        }

    def answer(request):
        url = urlsplit(request.path)
        path = on_disk / unquote(url.path).removeprefix("/webhdfs/v1/")
        query = dict(parse_qsl(url.query))
        if query.get("user.name") != "etl" or not path.exists():
            return 404 if "user.name" in query else 403, {}, b'{"RemoteException": {}}'
        if query["op"] == "OPEN":
            redirect = 307, {"Location": f"{request.path}&offset=0"}, b""
            return (200, {}, path.read_bytes()) if "offset" in query else redirect
        reply = {"FileStatus": status(path, "")}
        if query["op"] == "LISTSTATUS":
            reply = {"FileStatuses": {"FileStatus": [status(p, p.name) for p in path.iterdir()]}}
        return 200, {}, json.dumps(reply).encode()

    return f"webhdfs://etl@{web(answer)}/{{}}"


@pytest.fixture(
    params=[
        "hdfs",
        pytest.param("s3", marks=service("s3")),
        pytest.param("gcs", marks=service("s3")),
        pytest.param("azure", marks=service("azure")),
        pytest.param("sftp", marks=service("sftp")),
    ]
)
def at(request):
    return request.getfixturevalue(request.param).format


def ids(url):
    return open_table(url).scan().collect()["id"].cast(pl.Int64).to_list()


def test_text_goes_through_the_guarded_reader(at):
    found = checks(at("orders.csv"), {"id": {"unique": True}, "qty": {"type": "int", "min": 0}})
    lines = [failing_lines(found[id]) for id in ("range:qty", "structure", "unique:id")]
    assert lines == [[3], [4], [5]]


def test_a_large_file_is_read_whole_and_again_in_places(at):
    check = checks(at("large.csv"), {"id": {"unique": True}})["unique:id"]
    assert (check.rows_tested, failing_rows(check)) == (90_000, [90_000])


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("orders.parquet", [1, 2, 2]),
        ("orders.csv.gz", [1, 2]),
        ("orders.jsonl", [1, 2]),
        ("odd name [1] é%20.csv", [1]),
        ("odd name [1] é%20.parquet", [1]),
        ("days", [1, 2, 3]),
        ("days/", [1, 2, 3]),
        ("days/*.csv", [1, 2]),
        ("days/?.csv", [1, 2]),
        ("days/**/*.csv", [1, 2, 3]),
        ("d*/late/[0-9].csv", [3]),
    ],
)
def test_files_folders_and_globs(at, key, expected):
    assert ids(at(key)) == expected


def test_hive_partitions_are_columns(at):
    (failure,) = checks(at("lake"), {"year": {"max": 2025}})["range:year"].failures
    assert (failure.value, failure.file) == ("2026", at("lake/year=2026/a.parquet"))


def test_a_file_tells_its_age(at):
    assert datetime.now(UTC) - open_table(at("orders.csv")).modified < timedelta(hours=1)


def test_parts_are_named_for_the_store(at, request):
    store = request.node.callspec.params["at"]
    paths = tabvet.extract(at("orders.parquet"), "out").paths
    assert paths == [Path(f"out/{store}_orders_part_1.parquet")]
    assert pl.read_parquet(paths)["id"].to_list() == [1, 2, 2]


@pytest.mark.parametrize("key", ["absent.csv", "absent/*.csv"])
def test_a_missing_file(at, refusal, key):
    assert "no such file" in refusal(at(key))


def test_hdfs_without_a_user(hdfs, refusal):
    url = hdfs.format("orders.csv?delegation=secret")
    assert "403 Forbidden" in refusal(url)


@service("s3")
class TestS3:
    def test_a_wrong_key(self, s3, refusal, monkeypatch):
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
        for key in ("orders.csv", "days/"):
            assert "access was refused" in refusal(s3.format(key))

    def test_a_missing_bucket(self, s3, refusal):
        assert "no such bucket" in refusal("s3://absent/orders.csv")

    def test_a_server_that_is_down(self, s3, refusal, monkeypatch):
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{free_port()}")
        assert "Connection refused" in refusal(s3.format("orders.csv"))

    def test_a_profile_and_no_key_at_all(self, seaweed, write, monkeypatch, refusal):
        monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed[0])
        assert ids("s3://public/orders.parquet") == [1, 2, 2]
        assert "Set AWS_PROFILE" in refusal("s3://private/orders.parquet")
        monkeypatch.setenv("AWS_PROFILE", "etl")
        assert "ProfileNotFound" in refusal("s3://private/orders.parquet")
        write(
            ".aws/credentials", "[etl]\naws_access_key_id=testkey\naws_secret_access_key=testsecret"
        )
        assert ids("s3://private/orders.parquet") == [1, 2, 2]

    def test_a_file_that_is_replaced_meanwhile(self, s3, seaweed):
        seaweed[1].put_object(Bucket="private", Key="moving.csv", Body=b"id\n1\n")
        table = open_table(s3.format("moving.csv"))
        seaweed[1].put_object(Bucket="private", Key="moving.csv", Body=b"id\n2\n")
        with pytest.raises(tabvet.SourceError, match="changed while"):
            list(table.batches(["id"]))


@service("azure")
class TestAzure:
    def test_a_url_that_names_the_account(self, azure):
        assert ids("abfss://data@test.dfs.core.windows.net/orders.parquet") == [1, 2, 2]

    def test_a_signature_in_the_url(self, azurite, monkeypatch, refusal):
        from azure.storage.blob import generate_container_sas
        from servers.azure import ACCOUNT, KEY

        monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", azurite[0])
        monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT)
        expiry = datetime.now(UTC) + timedelta(hours=1)
        sas = generate_container_sas(ACCOUNT, "data", KEY, permission="rl", expiry=expiry)
        assert ids(f"az://data/lake?{sas}") == [1, 2]
        forged = sas.partition("sig=")[0] + "sig=secret"
        assert "access was refused" in refusal(f"az://data/orders.csv?{forged}")

    def test_a_missing_container(self, azure, refusal):
        assert "no such bucket or container" in refusal("az://absent/orders.csv")


@service("sftp")
class TestSftp:
    def test_an_unknown_host_key(self, sftp, refusal):
        Path(".ssh/known_hosts").unlink()
        assert "is not a known one. It offers ssh-ed25519 SHA256:" in refusal(sftp.format("days"))

    def test_a_changed_host_key(self, sftp, sshd, write, refusal):
        port, keys = sshd
        write("hosts", f"[{HOST}]:{port} {(keys / 'user.pub').read_text()}")
        assert "not the one in known_hosts" in refusal(sftp.format("days?known_hosts=hosts"))

    def test_a_revoked_host_key(self, sftp, sshd, write, refusal):
        listed = Path(".ssh/known_hosts").read_text()
        write(".ssh/known_hosts", f"{listed}@revoked * {(sshd[1] / 'host.pub').read_text()}")
        assert "is not a known one" in refusal(sftp.format("days"))

    def test_a_wrong_key_or_password(self, sftp, sshd, refusal):
        assert "login was refused" in refusal(sftp.format(f"days?key={sshd[1] / 'host'}"))
        assert "login was refused" in refusal(sftp.replace("@", ":secret@").format("days"))

    def test_a_server_that_is_down(self, refusal):
        assert "Connection refused" in refusal(f"sftp://me:secret@{HOST}:{free_port()}/a.csv")


def test_keys_in_an_s3_url_are_refused(refusal):
    assert "from the environment" in refusal("s3://key:secret@bucket/a.csv")


def test_a_connection_lost_while_an_object_streams(web, refusal, monkeypatch):
    def answer(request):
        headers = {"Content-Length": 100, "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        return 206, headers | {"ETag": '"1"', "Content-Range": "bytes 0-99/100"}, b"id\n1\n"

    monkeypatch.setattr("tabvet.sources.stores.cloud.RETRIES", 0)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://{web(answer)}")
    assert "connection to the server was lost" in refusal("gs://bucket/a.csv")


@pytest.mark.parametrize("fault, message", [("cut", "cannot read it"), ("replaced", "it changed")])
def test_a_parquet_object_that_does_not_arrive_as_it_was(web, refusal, monkeypatch, fault, message):
    pl.DataFrame({"n": [1]}).write_parquet(file := io.BytesIO())
    content, versions = file.getvalue(), ['"1"']

    def answer(request):
        headers = {"ETag": versions[-1], "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        if request.command == "HEAD":
            return 200, headers, content
        first, last = request.headers["Range"].removeprefix("bytes=").split("-")
        span = range(len(content))[int(first) : int(last) + 1] if first else range(len(content))
        part = content[span[0] : span[-1] + 1]
        headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{len(content)}"
        if fault == "replaced":
            versions.append('"2"')
        return 206, headers | {"Content-Length": len(part)}, part[: -1 if fault == "cut" else None]

    monkeypatch.setenv("POLARS_CLOUD_MAX_RETRIES", "0")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://{web(answer)}")
    assert message in refusal("gs://bucket/a.parquet")


def test_an_hdfs_file_that_stops_short(web, refusal):
    def answer(request):
        status = {"FileStatus": {"type": "FILE", "length": 100, "modificationTime": 0}}
        return 200, {}, b"id\n1\n" if "OPEN" in request.path else json.dumps(status).encode()

    assert "5 of its 100 bytes arrived" in refusal(f"webhdfs://me@{web(answer)}/a.csv")
