"""Callers of a daemon's API. Every reply that one gets is held to the daemon's own OpenAPI document."""

import base64
import functools
import http.client
import json
import os
import re
import socket
from dataclasses import dataclass

import jsonschema

PASSWORD = "correct horse"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @functools.cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        return self.json["error"]["code"]


def request(port, method, target, body=None, headers=None, source="127.0.0.1"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60, source_address=(source, 0))
    try:
        connection.request(method, target, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


@functools.cache
def openapi(daemon):
    return request(daemon.port, "GET", "/api/v1/openapi.json").json


def template_of(daemon, path):
    """The document's path that a real one is an instance of."""
    path = "/" + path.partition("?")[0]
    return next((one for one in openapi(daemon)["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", one), path)), None)


class Client:
    """Someone with a cookie jar, calling from one loopback address."""

    def __init__(self, daemon, token=None, source="127.0.0.1"):
        self.daemon, self.source = daemon, source
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    @classmethod
    def root(cls, daemon):
        return cls(daemon, (daemon.data / "admin.token").read_text().strip())

    @classmethod
    def invited(cls, daemon, name, role="member"):
        """A new user, logged in."""
        client = cls(daemon)
        link = daemon.api("POST", "users", {"name": name, "role": role})["link"]
        client.ok("POST", "account", {"code": link.split("/")[3], "password": PASSWORD})
        return client

    def fetch(self, method, target, body=None, headers=None):
        return request(self.daemon.port, method, target, body, self.headers | (headers or {}), self.source)

    def call(self, method, path, body=None, headers=None):
        reply = self.fetch(method, f"/api/v1/{path}", body, headers)
        if cookie := reply.headers["Set-Cookie"]:
            self.headers["Cookie"] = cookie.partition(";")[0]
        document = openapi(self.daemon)
        if reply.status >= 400:
            response = document["components"]["responses"]["Error"]
        else:
            responses = document["paths"][template_of(self.daemon, path)][method.lower()]["responses"]
            response = responses.get("2XX") or responses[str(reply.status)]
        kind = reply.headers.get_content_type()
        schema = response["content"][kind]["schema"]
        jsonschema.Draft202012Validator(schema).validate(reply.json if "json" in kind else reply.body.decode())
        return reply

    def ok(self, method, path, body=None):
        reply = self.call(method, path, body)
        assert reply.status < 300, reply.body
        return reply.json

    def get(self, path):
        return self.ok("GET", path)

    def names(self, things):
        return [one["name"] for one in self.get(things)[things]]

    def listen(self, headers=None):
        schema = openapi(self.daemon)["paths"]["/live"]["get"]["responses"]["101"]["content"]["application/json"]
        return Socket(self.daemon.port, "/api/v1/live", self.headers | (headers or {}), self.source, schema["schema"])


class Socket:
    """A WebSocket that only listens. `status` is the answer to its handshake."""

    def __init__(self, port, target, headers, source="127.0.0.1", schema=True):
        self.validator = jsonschema.Draft202012Validator(schema)
        own = {
            "Host": f"127.0.0.1:{port}",
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
        }
        head = f"GET {target} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in (own | headers).items())
        with socket.create_connection(("127.0.0.1", port), 30, (source, 0)) as connection:
            connection.sendall(f"{head}\r\n".encode())
            self.stream = connection.makefile("rb")
        self.status = int(self.stream.readline().split()[1])
        http.client.parse_headers(self.stream)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()

    def __iter__(self):
        """Each JSON message, until the daemon closes."""
        while (head := self.stream.read(2)) and head[0] & 15 != 8:
            length = head[1] if head[1] < 126 else int.from_bytes(self.stream.read(2 if head[1] == 126 else 8), "big")
            payload = self.stream.read(length)
            if head[0] & 15 == 1:
                self.validator.validate(message := json.loads(payload))
                yield message
