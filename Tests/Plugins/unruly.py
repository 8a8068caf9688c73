#!/usr/bin/env python3
"""A plugin for tests. It misbehaves as the message `act` tells it to, and notes each request in `requests.log`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MANIFEST: Json = {
    "name": "unruly",
    "summary": "Misbehaves on request.",
    "settings": [{"name": "hub", "type": "text", "initial": "main"}, {"name": "extra", "type": "text"}],
    "state": [{"name": "level", "type": "integer", "min": 0, "max": 9}],
    "events": [{"name": "reading", "fields": [{"name": "level", "type": "integer", "min": 0, "max": 9}]}],
    "messages": [
        {
            "name": name,
            "arguments": [{"name": "how", "type": "text", "initial": "well"}, {"name": "line", "type": "any"}],
            "answer": [{"name": "pid", "type": "integer"}, {"name": "heard", "type": "any"}],
            "deadline": deadline,
        }
        for name, deadline in {"act": "1m", "hurry": "200ms"}.items()
    ],
    "routes": [{"method": "POST", "path": "echo", "access": "user"}],
}


def write(line: Json) -> None:
    print(json.dumps(line), flush=True)


def act(device: str, how: str, line: Any) -> Json | None:
    """The members of the answer, or None for no answer."""
    result: Json = {"pid": os.getpid()}
    match how:
        case "crash":
            raise KeyError("lost")
        case "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        case "ignore":
            return None
        case "fail":
            return {"error": line}
        case "fork":
            result["pid"] = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600"], stdin=subprocess.DEVNULL).pid
        case "write":
            print(line if isinstance(line, str) else json.dumps(line), flush=True)
        case "pad":
            event = json.dumps({"type": "event", "event": "reading", "from": device, "with": {"level": 1}})
            print(event.ljust(line), flush=True)
        case "ask":
            write(line)
            result["heard"] = next(heard for heard in map(json.loads, sys.stdin) if "type" not in heard)
        case "chatter":
            for number in range(500):
                write({"type": "log", "text": f"line {number}"})
        case "misanswer":
            result["pid"] = "none"
    return {"result": result}


def describe(settings: Json) -> Json:
    if settings.get("extra") == "wrong":
        return {"faults": [{"path": ["extra"], "message": "'extra' is wrong", "fix": "mend it"}]}
    more = [{"name": settings["extra"], "type": "bool"}] if settings.get("extra") else []
    manifest = {"state": MANIFEST["state"] + more, "events": MANIFEST["events"], "messages": MANIFEST["messages"]}
    return {"address": settings["hub"], "manifest": manifest}


def answer(request: Json) -> Json | None:
    result: Json = {}
    match request["type"]:
        case "hello":
            result = {"protocol": 1, "manifest": MANIFEST, "supports": ["describe", "predict"]}
        case "describe":
            result = describe(request["device"]["settings"])
        case "predict" if request["with"]["how"] in ("crash", "hang"):
            return act("", request["with"]["how"], None)
        case "predict":
            result = {"answer": {"pid": os.getpid()}, "events": [{"event": "reading", "with": {"level": 3}}]}
        case "start" | "devices":
            for device in request["devices"]:
                write({"type": "event", "event": "online", "from": device["name"]})
        case "send":
            return act(request["device"]["name"], request["with"]["how"], request["with"].get("line"))
        case "route":
            body = {key: request[key] for key in ("body", "body_hex") if key in request}
            result = {"status": 201, "content_type": f"text/{request['caller']['user']}"} | body
        case unknown if unknown != "ping":
            return {"error": {"kind": "refused", "reason": "no such request"}}
    return {"result": result}


for text in sys.stdin:
    request = json.loads(text)
    with Path("requests.log").open("a") as log:
        log.write(f"{request['type']}\n")
    if "id" in request and (members := answer(request)) is not None:
        write({"id": request["id"]} | members)
