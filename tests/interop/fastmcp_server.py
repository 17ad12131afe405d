"""A FastMCP server on stdio, for the import test."""

import os

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.types import Image
from pydantic import BaseModel, Field

server = FastMCP("interop", list_page_size=2)


class Parcel(BaseModel):
    city: str
    kilos: int = Field(le=30)
    note: str | None = None


class Quote(BaseModel):
    city: str
    cents: int


@server.tool(annotations={"readOnlyHint": True})
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool
def ship(parcel: Parcel) -> Quote:
    """Prices a parcel."""
    return Quote(city=parcel.city, cents=500 * parcel.kilos)


@server.tool
def draw() -> Image:
    """Gives a picture."""
    return Image(data=b"png", format="png")


@server.tool
def refuse() -> str:
    """Fails."""
    raise ToolError("Not today.")


@server.tool
def die() -> None:
    """Ends the server in the middle of this call."""
    os._exit(1)


if __name__ == "__main__":
    # The banner would look for a newer release on the internet.
    server.run(show_banner=False, log_level="CRITICAL")
