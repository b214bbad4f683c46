import json
import time

import pytest
from servers import llama

import tabvet
from tabvet.cleaning import Session
from tabvet.cleaning.advisor import Model


def saying(content, asked=None, delay=0):
    def answer(request, body):
        if asked is not None:
            asked.append(body.decode())
        time.sleep(delay)
        return 200, {"choices": [{"message": {"content": content}}]}

    return answer


def placeholder(scan):
    return next(each for each in scan.findings if each.detector == "placeholder")


def test_a_chosen_fix_is_no_safer_and_never_preapproved(people, serve):
    asked = []
    model = Model(serve(saying('{"fix": 1, "reason": "Nobody is 999."}', asked)))
    session = Session(people, advisor=model.advise)
    session.always_allow("placeholder")
    chosen = placeholder(scan := session.scan())
    assert (chosen.fix.op, chosen.risk, chosen.explanation) == (
        "drop_rows",
        "high",
        "Nobody is 999.",
    )
    assert chosen.id not in session.preapproved(scan)
    assert "tools" not in json.loads(asked[0])


@pytest.mark.parametrize(
    "content",
    [
        "Sure!",
        None,
        '{"fix": 9, "reason": ""}',
        '{"fix": -1, "reason": ""}',
        '{"fix": 1, "reason": "", "risk": "low"}',
        '{"fix": 1, "reason": "cut o',
    ],
)
def test_an_invalid_reply_leaves_the_proposal(people, serve, content):
    scan = tabvet.scan(people, llm=Model(serve(saying(content))))
    assert scan.to_dict()["findings"] == tabvet.scan(people).to_dict()["findings"]
    assert "no valid reply" in scan.notes[0]


def test_a_late_model_is_asked_no_more(people, serve):
    asked = []
    url = serve(saying('{"fix": 1, "reason": ""}', asked, delay=1.5))
    assert placeholder(tabvet.scan(people, llm=Model(url, timeout=0.3))).fix.op == "set_missing"
    assert len(asked) <= 1


def test_a_sensitive_column_is_never_sent(people, serve):
    asked = []
    contract = {"tables": {"t": {"columns": {"age": {"sensitive": True}}}}}
    tabvet.scan(people, contract, llm=Model(serve(saying("", asked))))
    assert asked == []


@pytest.mark.service("llama")
def test_llama_cpp_chooses_and_explains(people, cli, monkeypatch):
    monkeypatch.setenv("TABVET_LLM_KEY", llama.KEY)
    with llama.serving() as url:
        done = cli("scan", people, "--json", "--llm", url, "--llm-timeout", 180)
    scan = json.loads(done.stdout)
    advised = [each for each in scan["findings"] if each["fix"] and each["alternatives"]]
    assert scan["notes"] == []
    assert len(advised) == 2
    assert all(each["explanation"] and each["risk"] != "low" for each in advised)
