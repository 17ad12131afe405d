"""A server on `mcp` 1.9.0, on stdio. That version crashes on a request that it does not know."""

from datetime import datetime

from mcp.server.fastmcp import FastMCP, Image
from pydantic import BaseModel

server = FastMCP("old", log_level="CRITICAL")


class Boat(BaseModel):
    name: str
    metres: float


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def list_boats() -> list[Boat]:
    """Gives each boat as a block of its own."""
    return [Boat(name="Ada", metres=7.5), Boat(name="Bø ⛵", metres=12)]


@server.tool()
def book(boat: Boat, start: datetime) -> str:
    """Takes a nested object, and a time that needs no zone."""
    return f"{boat.name} is booked from {start:%H:%M}."


@server.tool()
def draw() -> list[object]:
    """Gives a text and a picture."""
    return ["A boat.", Image(data=b"png", format="png")]


@server.tool()
def refuse() -> str:
    """Fails."""
    raise ValueError("Not today.")


if __name__ == "__main__":
    server.run()
