"""A host's tools over the Model Context Protocol, on standard input and output."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tabvet import __version__
from tabvet.agent.host import Host
from tabvet.agent.tools import TOOLS
from tabvet.model.errors import MissingExtraError

try:
    import anyio
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError:
    raise MissingExtraError("The MCP server", "mcp") from None

RECEIPT_KEY = "tabvet/receipt"


def serve(host: Host) -> None:
    """Until the client hangs up."""

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        hints = types.ToolAnnotations(read_only_hint=True)
        tools = [
            types.Tool(
                name=name,
                description=TOOLS[name].description,
                input_schema=TOOLS[name].input_schema,
                annotations=hints,
            )
            for name in host.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await anyio.to_thread.run_sync(host.answer, request.name, request.arguments)
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=answer.text)],
            structured_content=answer.reply,
            is_error=answer.receipt.error is not None,
            _meta={RECEIPT_KEY: answer.receipt.id},
        )

    async def run() -> None:
        server = Server(
            "tabvet", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    host.warm_up()
    # The SDK's read of standard input cannot be interrupted, so signals need this thread free.
    ThreadPoolExecutor(1).submit(anyio.run, run).result()
