"""A double of the Flowthings flow /v0.1/alice/drop/f1, with the token SECRET.

Usage: flowthings.py PORT FOLDER

It lists at most three drops at a time, in no useful order unless asked to sort, and with typed elements unless
`hints=0`. /_/add takes {"drops": [{elems, creationDate?}]}.
"""

import secrets
import time
from typing import Any

from web_double import Double, Reply, Request

MAX_LIMIT = 3


def envelope(status: int, body: Any = None, *errors: str) -> Reply:
    return Reply(status, {"head": {"status": status, "ok": not errors, "errors": errors}, "body": body})


class Flowthings(Double):
    def add(self, item: dict[str, Any]) -> None:
        for drop in item["drops"]:
            self.messages.append({"id": "d" + secrets.token_hex(12), "creationDate": int(time.time() * 1000)} | drop)

    def answer(self, request: Request) -> Reply:
        if request.headers.get("x-auth-token") != "SECRET":
            return envelope(401, None, "Unauthorized")
        if request.path != "/v0.1/alice/drop/f1":
            return envelope(404, None, "Not found")
        query = request.query
        drops = sorted(
            self.messages, key=lambda drop: drop[query.get("sort", "id")], reverse=query.get("order") == "desc"
        )
        drops = drops[int(query.get("start", 0)) :][: min(int(query.get("limit", 20)), MAX_LIMIT)]
        if query.get("hints") != "0":
            drops = [
                drop | {"elems": {key: {"type": "float", "value": value} for key, value in drop["elems"].items()}}
                for drop in drops
            ]
        return envelope(200, drops)


if __name__ == "__main__":
    Flowthings().serve()
