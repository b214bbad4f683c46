import pytest

from tabvet.sources.databases.address import Address, scrubbed
from tabvet.sources.options import expand_variables


def parsed(written):
    return Address.parse(written, expand_variables(written))


@pytest.mark.parametrize("password", ["p@ss/w#rd?x=1", "100%41", "a:b c", "é&'\\"])
def test_a_variable_may_hold_any_password(monkeypatch, password):
    monkeypatch.setenv("PW", password)
    address = parsed("postgresql://app:${PW}@db:5432/shop?sslmode=require")
    assert (address.password, address.host, address.path) == (password, "db:5432", "shop")
    assert parsed(address.url("postgresql")) == address
    assert scrubbed(f"bad {password} in {address.url('x')}", address.secrets).count("***") == 2


@pytest.mark.parametrize(
    ("url", "password", "host"),
    [
        ("mysql://app:p@ss@db/shop", "p@ss", "db"),
        ("mysql://app:p%40ss@db/shop", "p@ss", "db"),
        ("mysql://app:a/b@db/shop", "a/b", "db"),
        ("postgresql://db:5432/shop?user=ann@corp", "", "db:5432"),
        ("postgresql:///shop", "", ""),
    ],
)
def test_urls_as_people_type_them(url, password, host):
    assert (parsed(url).password, parsed(url).host, parsed(url).path) == (password, host, "shop")


def test_a_variable_may_be_the_whole_url(monkeypatch):
    monkeypatch.setenv("URL", "sc://db:15002/;token=abcd")
    assert scrubbed("refused abcd", parsed("${URL}").secrets) == "refused ***"


@pytest.mark.parametrize(
    "written",
    [
        "jdbc:postgresql://127.0.0.1/shop?user=app&password=hunter2",
        "jdbc:postgresql://app:hunter2@127.0.0.1/shop",
        "postgresql:/app:hunter2@127.0.0.1/shop",
        "host=127.0.0.1 password=hunter2",
        "Server=127.0.0.1;Pwd=hunter2",
    ],
)
def test_a_connection_string_that_is_no_url_is_refused_without_its_password(cli, write, written):
    write("tabvet.yaml", f"tables: {{t: {{source: '{written}'}}}}")
    for command in (["check"], ["check", written], ["infer", written], ["profile", written]):
        result = cli(*command)
        assert (result.exit_code, "hunter2" in result.output) == (2, False)
        assert "not a URL" in " ".join(result.output.split())
