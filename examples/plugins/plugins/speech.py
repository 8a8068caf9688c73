#!/usr/bin/env python3
"""A Latch plugin that speaks through espeak-ng. It needs only Python's standard library."""

import json
import shutil
import subprocess
import sys
from typing import Any

Json = dict[str, Any]

LONGEST_TEXT = 1000
MANIFEST: Json = {
    "name": "speech",
    "summary": "Speaks text aloud through espeak-ng.",
    "settings": [
        {"name": "voice", "type": "text", "initial": "en", "help": "One of `espeak-ng --voices`."},
        {"name": "speed", "type": "integer", "min": 80, "max": 450, "initial": 175, "help": "Words a minute."},
        {"name": "file", "type": "text", "help": "A WAV file to write in place of using the sound card."},
    ],
    "events": [{"name": "spoken", "help": "It has finished speaking.", "fields": [{"name": "text", "type": "text"}]}],
    "messages": [
        {
            "name": "say",
            "help": "Speaks the text, and answers when it is done.",
            "arguments": [{"name": "text", "type": "text", "required": True}],
            "expires": "1m",
            "deadline": "5m",
        }
    ],
}


class RefusedError(Exception):
    """Trying again cannot help."""


def write(line: Json) -> None:
    print(json.dumps(line), flush=True)


def spoken(request: Json) -> Json:
    """The event that follows a `say`. Dry runs and real ones share it, and so refuse the same texts."""
    text = request["with"]["text"]
    if len(text) > LONGEST_TEXT:
        raise RefusedError(f"the text is longer than {LONGEST_TEXT} characters")
    return {"event": "spoken", "from": request["device"]["name"], "with": {"text": text}, "echo": True}


def speak(text: str, settings: Json) -> None:
    # To espeak-ng, control characters are commands and [[ begins phonemes.
    words = "".join(letter if letter.isprintable() else " " for letter in text).replace("[", "[ ")
    output = ["-w", settings["file"]] if "file" in settings else []
    # No shell reads the text, and after "--" it cannot be taken for an option.
    command = ["espeak-ng", "-v", settings["voice"], "-s", str(settings["speed"]), *output, "--", words]
    # Standard input and output belong to the protocol, so the child gets neither.
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RefusedError(f"espeak-ng failed: {done.stderr.strip()}")


def answer(request: Json) -> Json:
    match request["type"]:
        case "hello":
            return {"protocol": 1, "manifest": MANIFEST, "supports": ["predict"]}
        case "ping":
            return {}
        case "predict":
            return {"events": [spoken(request)]}
        case "start":
            if not shutil.which("espeak-ng"):
                raise RefusedError("espeak-ng is not installed")
            for device in request["devices"]:
                write({"type": "event", "event": "online", "from": device["name"]})
            return {}
        case "send":
            event = spoken(request)
            speak(request["with"]["text"], request["device"]["settings"])
            write({"type": "event"} | event)
            return {}
    raise RefusedError(f"there is no request '{request['type']}'")


def main() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        try:
            write({"id": request["id"], "result": answer(request)})
        except RefusedError as error:
            write({"id": request["id"], "error": {"kind": "refused", "reason": str(error)}})


if __name__ == "__main__":
    main()
