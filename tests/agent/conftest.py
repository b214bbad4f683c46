import json
from contextlib import ExitStack

import pytest

import tabvet

CONTRACT = """
history: true
tables:
  people:
    source: data/people.csv
    columns:
      id: {type: int, unique: true}
      email: {type: text, regex: '.+@.+', sensitive: true}
      city: {type: text}
  notes:
    columns: {email: {type: text, set: [none]}}
"""
PEOPLE = "id,email,city\n1,secret-a,Paris\n1,secret-b ,paris \n3,secret-c,Paris\n4,secret-c,Paris\n"


@pytest.fixture(autouse=True)
def workspace(write, monkeypatch, in_a_scratch_folder):
    """The current folder, with a file beside it that is none of its business."""
    write("outside.csv", "n\nsecret\n")
    monkeypatch.chdir(write("shop/tabvet.yaml", CONTRACT).parent)
    write("data/people.csv", PEOPLE)
    write("data/plain.csv", "n\n1\n")


@pytest.fixture
def host(write):
    """Start a host under this configuration."""
    with ExitStack() as stack:

        def start(config=None, **task):
            if config:
                write(".tabvet/config.yaml", json.dumps(config))
            return stack.enter_context(tabvet.Host(**task))

        yield start


@pytest.fixture
def snapshot():
    return {"sources": [{"source_id": "a", "format": "csv", "content": "id\nsecret\nsecret\n"}]}
