import pytest


@pytest.fixture
def project(write, monkeypatch):
    """A failure on line 4, which is row 2, a second one, a warning and a skip."""
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    write("my data/a,b.csv", 'id,note,qty\n1,"two\nlines",5\n2,"<&>\x01%{0}\n::x",-1\n3,ok,-2\n')
    write(
        "tabvet.yaml",
        """\
tables:
  orders:
    source: my data/a,b.csv
    columns:
      id: {type: int, unique: true}
      note: {type: text, max_length: 9, severity: warning}
      qty: {type: int, min: 0, why: stock is counted}
      gone: {optional: true, not_null: true}
    rules:
      - {rule: rows, min: 5}
""",
    )
