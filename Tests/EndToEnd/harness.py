"""Runs the built program and its servers as a user would: as processes, on loopback."""

import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import textwrap
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LATCH", ROOT / ".build/debug/latch")).resolve()

# Below the range that outgoing connections draw from, so that a port stays free while its server restarts.
# Each of pytest's workers has a block of its own.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 8
_ports = itertools.count(random.randrange(2500))


def free_port():
    while True:
        port = 10_000 + _worker * 2500 + next(_ports) % 2500
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, what="the condition", timeout=30, details=lambda: ""):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}\n{details()}"
        time.sleep(0.02)
    return result


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def faked_clock(file):
    """An environment in which the wall clock is off by what the file says now, such as `-400d`."""
    return {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def run_latch(*arguments, status=0, **options):
    """Runs one command to its end, and checks its exit status unless that is None."""
    options.setdefault("timeout", 120)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


class Process:
    """A process in a group of its own, which can be killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log_path, self.options, self.process = [str(word) for word in command], log, options, None

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def spawn(self):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self.options
            )

    def wait_for(self, condition, what="the condition", timeout=30):
        """As `eventually`, but fails at once if the process ends, and shows its log."""

        def check():
            assert self.process.poll() is None, f"it ended with {self.process.returncode}\n{self.log[-4000:]}"
            return condition()

        return eventually(check, what, timeout, lambda: self.log[-4000:])

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Server(Process):
    """`Tests/Servers/NAME.py PORT FOLDER OPTIONS…`"""

    def __init__(self, name, folder, *options):
        self.port, self.folder = free_port(), folder
        folder.mkdir(parents=True, exist_ok=True)
        script = ROOT / f"Tests/Servers/{name}.py"
        super().__init__([sys.executable, script, self.port, folder, *options], folder / "output.log")

    def start(self):
        self.spawn()
        self.wait_for(lambda: is_listening(self.port), "the server to listen", 120)
        return self


class Daemon(Process):
    """`latch run` on a home, with its own data folder and port."""

    def __init__(self, home, data, *arguments, wrapper=(), program=PROGRAM, **options):
        self.home, self.data, self.port = home, data, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [*wrapper, program, "run", home, "--data", data, "--listen", f"127.0.0.1:{self.port}", *arguments]
        super().__init__(command, data.with_suffix(".log"), **options)

    def start(self):
        """Returns once the drivers have connected, or have had their time."""
        self.spawn()
        self.wait_for(lambda: is_listening(self.port) and (self.data / "admin.token").exists(), "the daemon to listen")
        self.wait_for(lambda: self.api("GET", "status")["ready"], "the daemon to be ready")
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(30) == 0, self.log[-4000:]

    def cli(self, *arguments, **options):
        return run_latch(*arguments, "--data", self.data, **options)

    def api(self, method, path, body=None, status=None):
        """Calls /api/v1/PATH as the admin. Without `status`, any success will do."""
        token = (self.data / "admin.token").read_text().strip()
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        )
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            text = reply.read()
        assert reply.status == status or (status is None and reply.status < 300), f"{reply.status} {text!r}"
        return json.loads(text) if text else None

    def device(self, name):
        return self.api("GET", f"devices/{name}")

    def state(self, name):
        return self.device(name)["state"]
