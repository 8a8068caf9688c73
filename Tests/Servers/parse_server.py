"""A double of a Parse Server at /parse, with the application id `app` and the master key SECRET.

Usage: parse_server.py PORT FOLDER

It has pushes and their log, `_PushStatus`, which it lists at most three rows at a time. /_/add is a push from a phone.
"""

import json
import secrets
from datetime import UTC, datetime
from typing import Any

from web_double import Double, Reply, Request

MAX_LIMIT = 3


class ParseServer(Double):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[str, str]] = []

    def add(self, item: dict[str, Any]) -> None:
        made = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        query = json.dumps({"channels": {"$in": item["channels"]}})
        self.rows.append(
            {
                "objectId": secrets.token_hex(5),
                "createdAt": made,
                "payload": json.dumps(item["data"]),
                "query": query,
                "status": "succeeded",
            }
        )

    def answer(self, request: Request) -> Reply:
        if request.headers.get("x-parse-application-id") != "app":
            return Reply(403, {"error": "unauthorized"})
        if request.headers.get("x-parse-master-key") != "SECRET":
            return Reply(403, {"error": "unauthorized: master key is required"})
        if (request.method, request.path) == ("GET", "/parse/classes/_PushStatus"):
            return self.find(request.query)
        if (request.method, request.path) != ("POST", "/parse/push"):
            return Reply(404, {"code": 101, "error": "not found"})
        if "data" not in request.json or ("channels" in request.json) == ("where" in request.json):
            return Reply(400, {"code": 115, "error": "a push needs data and exactly one target"})
        self.messages.append(request.json)
        self.add(request.json)
        return Reply(body={"result": True}, headers={"X-Parse-Push-Status-Id": self.rows[-1]["objectId"]})

    def find(self, query: dict[str, str]) -> Reply:
        if not query.keys() <= {"where", "order", "limit", "skip", "count", "keys"}:
            return Reply(400, {"code": 102, "error": "invalid parameter for query"})
        rows = list(self.rows)
        if since := json.loads(query.get("where", "{}")).get("createdAt", {}).get("$gte"):
            if since.get("__type") != "Date":
                return Reply(400, {"code": 102, "error": "createdAt is compared as a Date"})
            rows = [
                row for row in rows if datetime.fromisoformat(row["createdAt"]) >= datetime.fromisoformat(since["iso"])
            ]
        for key in reversed(query.get("order", "objectId").split(",")):
            rows.sort(key=lambda row: row[key.lstrip("-")], reverse=key.startswith("-"))
        return Reply(
            body={"results": rows[int(query.get("skip", 0)) :][: min(int(query.get("limit", 100)), MAX_LIMIT)]}
        )


if __name__ == "__main__":
    ParseServer().serve()
