import hashlib
import json
import random
import shutil
import struct
import subprocess
from math import isfinite

import pytest
from servers.launch import debian

import tabvet

# Each right side is what Node 20 prints for `JSON.stringify(JSON.parse(left))`.
AS_NODE_WRITES = [
    ('[{"a":1.0,"b":-0.0,"c":1E3,"d":0.10}]', '[{"a":1,"b":0,"c":1000,"d":0.1}]'),
    ('[{"a":1e20,"b":1e21,"c":1.5e300}]', '[{"a":100000000000000000000,"b":1e+21,"c":1.5e+300}]'),
    ('[{"a":1e-6,"b":-1.5e-7,"c":5e-324}]', '[{"a":0.000001,"b":-1.5e-7,"c":5e-324}]'),
    (
        '[{"a":9007199254740993,"b":123456789012345678901234567890}]',
        '[{"a":9007199254740992,"b":1.2345678901234568e+29}]',
    ),
    (
        r'[{"\u00e9":"\ud83d\ude00\u2028\u007f\u0001\n\/","\ud800":"\udfff1.0"}]',
        '[{"é":"😀\u2028\x7f\\u0001\\n/","\\ud800":"\\udfff1.0"}]',
    ),
    (
        '[{"b":1,"10":2,"4294967295":3,"01":4,"-1":5,"4294967294":6,"2":null},{},{"2":1,"b":true}]',
        '[{"2":null,"10":2,"4294967294":6,"b":1,"4294967295":3,"01":4,"-1":5},{},{"2":1,"b":true}]',
    ),
]


def digest(rows):
    given = f'{{"sources": [{{"source_id": "a", "format": "json", "rows": {rows}}}]}}'
    return tabvet.check_snapshot(given)["sources"][0]["source_digest"]


@pytest.mark.parametrize(("rows", "written"), AS_NODE_WRITES, ids=range(len(AS_NODE_WRITES)))
def test_the_digest_is_of_what_javascript_writes(rows, written):
    assert digest(rows) == hashlib.sha256(written.encode()).hexdigest()


@pytest.mark.service("node")
def test_node_agrees():
    if not shutil.which("node"):
        debian("nodejs")
    chance = random.Random(9)
    makers = [
        lambda: next(filter(isfinite, struct.unpack("4d", chance.randbytes(32)))),
        lambda: (
            round(chance.uniform(-10, 10), chance.randrange(18)) * 10.0 ** chance.randint(-9, 24)
        ),
        lambda: chance.randrange(-(10 ** chance.randrange(1, 40)), 10 ** chance.randrange(1, 40)),
        lambda: "".join(
            chr(chance.randrange(chance.choice([128, 0x10000, 0x110000]))) for _ in "abc"
        ),
    ]
    keys = ["a", "é", "0", "7", "10", "007", "1.5", "4294967294", "4294967295", ""]
    tables = [rows for rows, _ in AS_NODE_WRITES] + [
        json.dumps(
            [{k: chance.choice(makers)() for k in chance.sample(keys, 5)} for _ in range(100)]
        )
        for _ in range(100)
    ]
    script = """for (const line of require('fs').readFileSync(0, 'utf8').split('\\n')) console.log(
        require('crypto').createHash('sha256').update(JSON.stringify(JSON.parse(line))).digest('hex'))"""
    theirs = subprocess.check_output(["node", "-e", script], input="\n".join(tables), text=True)
    assert list(map(digest, tables)) == theirs.split()
