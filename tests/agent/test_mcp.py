import json
import os
import subprocess
import sys

import anyio
from jsonschema import validate
from mcp import Client, StdioServerParameters


def test_the_official_client_lists_and_calls_every_tool(cli, snapshot):
    cli("config", "set", "snapshot.unique_columns", '["id"]')
    cli("check", "--table", "people")
    command = ["-m", "tabvet", "mcp", "--task", "review"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    results = {}

    async def call_each():
        async with Client(server) as client:
            for tool in (await client.list_tools()).tools:
                arguments = snapshot if tool.name == "data_check" else {"table": "people"}
                validate(arguments, tool.input_schema)
                results[tool.name] = await client.call_tool(tool.name, arguments)
            results["refused"] = await client.call_tool("data_check", snapshot | {"metadata": {}})

    anyio.run(call_each)
    replies = {name: result.structured_content for name, result in results.items()}
    assert [name for name, result in results.items() if result.is_error] == ["refused"]
    assert replies["refused"]["error"]["code"] == "INVALID_INPUT"
    assert replies["data_check"]["outcome"] == replies["check"]["outcome"] == "fail"
    assert replies["profile"]["rows"] == replies["scan"]["rows"] == 4
    assert replies["infer"]["contract"]["tables"]["people"]["columns"]["id"]["type"] == "int"
    assert replies["history"]["tables"][0]["total"] == 1
    for result in results.values():
        id = result.meta["tabvet/receipt"]
        checked = cli("receipts", "--verify", "-", "--id", id, "-j", input=result.content[0].text)
        assert json.loads(checked.stdout)["receipt"]["task"] == "review"


def test_the_server_stops_at_a_signal_though_its_client_is_silent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "tabvet", "mcp"], **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.terminate()
        assert server.wait(20) != 0


def test_only_allowed_tools_are_listed(cli):
    assert json.loads(cli("mcp", "--tool", "check", "--json").stdout) == {"tools": ["check"]}
