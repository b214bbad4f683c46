"""Call `data_check` on one server through the official MCP client, and print the median time.

python call_snapshot.py WORKSPACE CALLS
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters


async def main(workspace, calls):
    snapshot = json.loads(Path(workspace, "snapshot.json").read_bytes())
    command = ["-m", "tabvet", "mcp", "-c", workspace]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    seconds = []
    async with Client(server) as client:
        for _ in range(int(calls)):
            started = time.perf_counter()
            result = await client.call_tool("data_check", snapshot)
            seconds.append(time.perf_counter() - started)
    median = round(statistics.median(seconds) * 1000)
    print(json.dumps({"median_ms": median, "outcome": result.structured_content.get("outcome")}))


anyio.run(main, *sys.argv[1:])
