"""A server on the official Python SDK."""

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("python")


class Total(BaseModel):
    total: int


@server.tool()
async def add(a: int, b: int, ctx: Context) -> Total:
    """Adds two numbers."""
    await ctx.report_progress(1, 2, "adding")
    return Total(total=a + b)


@server.tool()
def fail() -> str:
    """Always fails."""
    raise ValueError("no luck")


server.run()
