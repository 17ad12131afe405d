"""The shop's tools on FastMCP. It takes the same arguments as `shop serve`."""

import os
import socket
import sys
from typing import Annotated, Literal

from fastmcp import FastMCP
from pydantic import BaseModel, Field

Category = Literal["books", "kitchen", "toys"]


class Product(BaseModel):
    id: int
    name: str
    category: Category
    price: float


class Found(BaseModel):
    products: list[Product]


class Line(BaseModel):
    sku: Annotated[str, Field(min_length=1, max_length=64)]
    quantity: Annotated[int, Field(ge=1, le=99)]
    price: Annotated[float, Field(ge=0)]
    note: Annotated[str, Field(max_length=200)]


class Quote(BaseModel):
    customer: str
    lines: list[Line]
    total: float


# Both are async, because FastMCP would move a plain function to a thread.
async def search_products(
    query: Annotated[str, Field(min_length=2, max_length=200, description="Words from the product's name.")],
    category: Annotated[Category, Field(description="Where to look.")],
    max_price: Annotated[float, Field(ge=0, le=10000, description="The highest price, in dollars.")],
    limit: Annotated[int, Field(ge=1, le=20, description="How many to return.")],
) -> Found:
    """Finds products by name."""
    ids = range(1, limit + 1)
    return Found(products=[Product(id=n, name=query, category=category, price=max_price - n) for n in ids])


async def quote_order(
    customer: Annotated[str, Field(min_length=1, max_length=64, description="Who orders.")],
    lines: Annotated[list[Line], Field(min_length=1, max_length=100000, description="What they order.")],
) -> Quote:
    """Prices an order."""
    return Quote(customer=customer, lines=lines, total=sum(line.price * line.quantity for line in lines))


def main() -> None:
    server = FastMCP("shop")
    for n in range(int(os.environ.get("BENCH_TOOLS", "2"))):
        tool = (search_products, quote_order)[n % 2]
        name = tool.__name__ if n < 2 else f"{tool.__name__}_{n}"
        server.tool(tool, name=name, annotations={"readOnlyHint": True})
    if "--http" not in sys.argv:
        server.run("stdio", show_banner=False, log_level="ERROR")
        return
    # asyncio sets TCP_NODELAY only where the protocol is named.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"Serving MCP at http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    server.run(
        "http",
        show_banner=False,
        log_level="ERROR",
        sockets=[listener],
        json_response=True,
        stateless_http="--stateless" in sys.argv,
        uvicorn_config={"access_log": False, "timeout_keep_alive": 3600},
    )


if __name__ == "__main__":
    main()
