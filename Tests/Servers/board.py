"""A CC3200 board running the Anydevice firmware, faults included.

Usage: board.py PORT FOLDER

As a script it is driven over PORT: POST /METHOD with a JSON object of arguments calls that method of `Board`, /new
makes a board, and every answer is the board's state. In Python, use `Board` directly.
"""

import contextlib
import json
import re
import socket
import ssl
import sys
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

BUFFER = 1023
CHIP_SUITES = "ECDHE-RSA-AES256-SHA:DHE-RSA-AES256-SHA:AES256-SHA"
CLIENT = "c-ti-cc3200-rtos-1.0.0"
# Each field of the provisioning form, with the most bytes that the firmware keeps of it.
FORM = {
    "A": ("ssid", 32),
    "B": ("security", 1),
    "C": ("key", 49),
    "D": ("app_id", 40),
    "E": ("client_key", 40),
    "F": ("installation", 36),
    "G": ("token", 40),
    "H": ("name", 64),
}


def scan(text: str, key: str) -> str:
    """The firmware's JSON scanner: the raw value of the first top-level key that ends in `key`."""
    depth, start = 0, None
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"\s*:?|[{}\[\]]', text):
        word = token.group()
        depth += (word in "{[") - (word in "}]")
        if start is None:
            if depth == 1 and re.search(re.escape(key) + r'"\s*:$', word):
                start = token.end()
        elif depth == 1:
            return text[start : token.end()].strip().strip('"')
    return text[start:] if start else ""


class Board:
    """One board. Without `installation` it is new, and `open_access_point` is the way in."""

    def __init__(self, port: int, ca_file: str | None = None, suites: str = CHIP_SUITES, **settings: str) -> None:
        self.port, self.ca_file, self.suites = port, ca_file, suites
        self.settings = {"app_id": "latch", "client_key": "latch", "name": "Lamp"} | settings
        self.led = "off"
        self.alerts: list[str] = []
        self.statuses: list[int] = []
        self.faults: list[str] = []
        self.ids = {"installation": "", "user": "", "model": ""}
        self.push: socket.socket | None = None
        self.is_deaf = self.loses_events = False
        self.unread = b""
        self.access_point: HTTPServer | None = None
        self.busy = threading.RLock()

    def state(self) -> dict[str, Any]:
        seen = {name: getattr(self, name) for name in ("led", "alerts", "statuses", "faults", "ids", "settings")}
        return seen | {"connected": self.push is not None}

    def connect(self) -> socket.socket:
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        if self.ca_file is None:
            return plain
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(self.suites)
        context.load_verify_locations(self.ca_file)
        return context.wrap_socket(plain)

    def request(self, method: str, path: str, body: str = "", token: bool = True) -> str:
        """The body of a 2xx reply. Nothing is retried."""
        headers = {
            "Host": "api.parse.com",
            "User-Agent": CLIENT,
            "X-Parse-OS-Version": "2.2.0.1",
            "X-Parse-Client-Version": CLIENT,
            "X-Parse-Application-Id": self.settings["app_id"],
            "X-Parse-Client-Key": self.settings["client_key"],
            "X-Parse-Installation-Id": token and self.settings["installation"],
            "X-Parse-Session-Token": token and self.settings["token"],
            "Content-Type": body and "application/json; charset=utf-8",
            "Content-Length": body and len(body.encode()),
        }
        lines = [f"{method} /1/{path} HTTP/1.1"] + [f"{name}: {value}" for name, value in headers.items() if value]
        try:
            with self.connect() as connection:
                connection.sendall("\r\n".join([*lines, "", body]).encode())
                reply = self.read_reply(connection)
        except OSError as error:
            self.faults.append(f"no reply to {method} {path}: {error}")
            return ""
        self.statuses.append(int(reply[9:12] or 0))
        return reply.partition("\r\n\r\n")[2] if reply[9:10] == "2" else ""

    def read_reply(self, connection: socket.socket) -> str:
        """A reply ends after 10 ms of silence, whatever its Content-Length."""
        reply = connection.recv(4096)
        connection.settimeout(0.01)
        with contextlib.suppress(TimeoutError):
            while more := connection.recv(4096):
                reply += more
            self.faults.append("the server closed first, which hangs the firmware")
            self.is_deaf = True
        if len(reply) > BUFFER:
            self.faults.append("a reply overflowed the buffer")
        return reply[:BUFFER].decode(errors="replace")

    def look_up(self, path: str, key: str, value: str, token: bool = True) -> str:
        query = urllib.parse.quote_plus(f'{{"{key}": "{value}"}}')
        query = re.sub("%..", lambda escape: escape.group().lower(), query)
        results = scan(self.request("GET", f"{path}?where={query}", token=token), "results")[:399]
        return scan(results[1:], "objectId")[:15] if results.startswith("[{") else ""

    def boot(self, push: bool = True) -> None:
        """Starts up, as after a power cycle. The push socket is tried once."""
        with self.busy:
            self.power_off()
            self.led, self.is_deaf, self.unread = "off", False, b""
            uuid = self.settings["installation"]
            if not self.look_up("installations", "installationId", uuid, token=False):
                body = json.dumps({"installationId": uuid, "deviceType": "embedded", "parseVersion": "1.0.0"})
                self.request("POST", "installations", body, token=False)
            session = self.request("GET", "sessions/me")
            if session and not scan(session, "installationId"):
                self.request("PUT", "sessions/me", "{}\r\n")
            self.ids["installation"] = self.look_up("installations", "installationId", uuid)
            if self.ids["installation"]:
                self.describe()
            self.report()
            if push:
                self.open_push()

    def describe(self) -> None:
        self.ids["model"] = self.look_up("classes/Model", "appName", "fbdr000001a")
        self.ids["user"] = scan(self.request("GET", "users/me"), "objectId")[:14]
        model = json.dumps({"__type": "Pointer", "className": "Model", "objectId": self.ids["model"]})
        owner = json.dumps({"__type": "Pointer", "className": "_User", "objectId": self.ids["user"]})
        body = f'"deviceName": "{self.settings["name"]}", "deviceSubtype": "fluffy", "model": {model}, "owner": {owner}'
        self.request("PUT", f"installations/{self.ids['installation']}", "{" + body + "}")

    def report(self) -> None:
        """Boots, commands and presses all look like this."""
        event = {"installationId": self.ids["installation"], "value": {"state": self.led}, "alarm": True}
        if not self.loses_events:
            access = {"ACL": {self.ids["user"]: {"read": True, "write": True}}}
            self.request("POST", "classes/Event", json.dumps(event | access))

    def press(self) -> None:
        with self.busy:
            self.led = {"off": "on", "on": "blink", "blink": "off"}[self.led]
            self.report()

    def lose_events(self, lose: bool) -> None:
        self.loses_events = lose

    def power_off(self) -> None:
        connection, self.push = self.push, None
        if connection:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def open_push(self) -> None:
        greeting = f'"installation_id":"{self.settings["installation"]}", "oauth_key":"{self.settings["app_id"]}"'
        with contextlib.suppress(OSError):
            connection = self.connect()
            connection.sendall(("{" + greeting + ', "v": "e1.0.0", "last": null}\r\n').encode())
            connection.settimeout(None)
            self.push = connection
            threading.Thread(target=self.listen, args=(connection,), daemon=True).start()

    def listen(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            while arrived := connection.recv(4096):
                self.hear(arrived.decode())
        if self.push is connection:
            self.push = None

    def hear(self, text: str) -> None:
        """Takes one arrival of bytes, and handles one frame at most."""
        with self.busy:
            self.unread += text.encode()
            start = self.unread.find(b"{")
            self.is_deaf |= len(self.unread) > BUFFER or start > 1
            if self.is_deaf:
                return
            try:
                end = json.JSONDecoder().raw_decode(self.unread.decode(), max(start, 0))[1]
            except ValueError:
                return
            frame, rest = self.unread[start:end].decode(), self.unread[end:]
            # It drops the frame's length and one byte more, so each CRLF leaves it further out of step.
            self.unread, self.is_deaf = b" " * start + rest[1:], not rest
            data = scan(frame, "data")[:127]
            if data.startswith('{"'):
                self.obey(scan(data, "alert"))

    def obey(self, alert: str) -> None:
        self.alerts.append(alert)
        if alert in ("on", "off", "blink"):
            self.led = alert
            self.report()
        elif alert == "deprovisioning":
            self.settings = {}
            self.power_off()

    def open_access_point(self, port: int, wifi_key: str, replies: bool = True) -> None:
        """Serves the form. Once that is committed the access point is gone, and the board boots if the key is right."""
        board = self

        class Form(QuietHandler):
            def do_GET(self) -> None:
                self.answer(b"<form></form>", 200 if self.path == "/parse_config.html" else 404)

            def do_POST(self) -> None:
                for name, value in urllib.parse.parse_qsl(self.body().decode(), keep_blank_values=True):
                    letter = name.removeprefix("__SL_P_US")
                    if (letter, value) == ("Z", "Add"):
                        threading.Thread(target=board.join, args=(wifi_key,), daemon=True).start()
                        break
                    setting, most = FORM[letter]
                    board.settings[setting] = value.encode()[:most].decode(errors="ignore")
                if replies:
                    self.answer(b"")

        self.access_point = HTTPServer(("127.0.0.1", port), Form)
        threading.Thread(target=self.access_point.serve_forever, args=(0.05,), daemon=True).start()

    def join(self, wifi_key: str) -> None:
        self.close_access_point()
        if self.settings["key"] == wifi_key:
            self.boot()

    def close_access_point(self) -> None:
        server, self.access_point = self.access_point, None
        if server:
            server.shutdown()
            server.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, body: bytes, status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Remote(QuietHandler):
    board: Board

    def do_POST(self) -> None:
        arguments = json.loads(self.body())
        if self.path == "/new":
            Remote.board = Board(**arguments)
        else:
            getattr(self.board, self.path[1:])(**arguments)
        self.answer(json.dumps(self.board.state()).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Remote).serve_forever()
