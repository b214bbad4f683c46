import ssl
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from servers.launch import HOST, free_port

from tabvet.sources.opening import open_table

CSV = b"id\n1\n2\n"


def always(status=200, body=CSV, **headers):
    return lambda _: (status, {k.replace("_", "-"): v for k, v in headers.items()}, body)


@pytest.fixture
def tls():
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([*make.split(), "-addext", f"subjectAltName=IP:{HOST}"], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


def test_https_needs_a_trusted_certificate(web, tls, refusal, monkeypatch):
    url = f"https://{web(always(Last_Modified='Thu, 01 Jan 2026 00:00:00 GMT'), tls)}/a b.csv"
    assert "self-signed certificate" in refusal(url)
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    table = open_table(url)
    assert (table.head(5).height, table.modified) == (2, datetime(2026, 1, 1, tzinfo=UTC))


def test_a_redirect_out_of_https_is_refused(web, tls, refusal, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    secure = web(always(302, Location=f"http://{web(always())}/a.csv"), tls)
    assert "redirects from https to http" in refusal(f"https://{secure}/a.csv")


def test_a_login_is_sent_once_and_does_not_follow_a_redirect(web):
    logins = []

    def answer(request):
        logins.append(request.headers["Authorization"])
        return (302, {"Location": "/b.csv"}, b"") if "a.csv" in request.path else (200, {}, CSV)

    table = open_table(f"http://me:p%40ss@{web(answer)}/a.csv?token=secret")
    assert [table.head(5).height for _ in range(2)] == [2, 2]
    assert logins == ["Basic bWU6cEBzcw==", None]
    assert table.label.startswith("http://me:***@") and table.label.endswith("/a.csv")


@pytest.mark.parametrize(
    "headers",
    [{"Content_Type": "application/json"}, {"Content_Disposition": 'inline; filename="../a.json"'}],
)
def test_the_server_may_tell_the_format(web, headers):
    server = web(always(body=b'[{"id": 1}]', **headers))
    assert list(open_table(f"http://{server}/export").schema) == ["id"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (always(404), "the server answered 404 Not Found"),
        (always(401), "Check the login"),
        (always(Content_Length=100), "7 of its 100 bytes arrived"),
        (always(body=b"9\r\nid\n", Transfer_Encoding="chunked"), "it was cut off"),
        (always(Content_Type="text/html"), "a web page, not a data file"),
    ],
)
def test_what_is_not_a_whole_file_is_refused(web, refusal, answer, message):
    assert message in refusal(f"http://me:secret@{web(answer)}/a.csv?sig=secret")


def test_a_server_that_is_down(refusal):
    assert "Connection refused" in refusal(f"http://{HOST}:{free_port()}/a.csv")


def test_a_password_that_breaks_the_url(refusal):
    assert "write / ? @ as" in refusal(f"http://me:secret/x@{HOST}/a.csv")


@pytest.mark.parametrize(
    ("url", "library", "module", "extra"),
    [
        ("gs://b/a.csv", "obstore.store", "", "gcs"),
        ("s3://b/a.csv", "botocore.session", "", "s3"),
        (f"sftp://{HOST}/a.csv", "paramiko", "stores.sftp", "sftp"),
        (f"mongodb://{HOST}/d#c", "pymongo", "documents.mongodb", "mongodb"),
        (f"cassandra://{HOST}/k#t", "cassandra", "documents.cassandra", "cassandra"),
    ],
)
def test_a_missing_driver_names_its_extra(refusal, monkeypatch, url, library, module, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"tabvet.sources.{module}", raising=False)
    assert f"pip install '.[{extra}]'" in refusal(url)
