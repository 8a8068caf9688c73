"""What the API's routes do, and what they make of bad requests."""

import contextlib
import csv
import http.client
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import is_listening, write
from self_signed import make_certificate
from webclient import Client

HOME = """\
    # The shed.
    devices:
      tank: {driver: hydroponics, token: hook-token-1234}
      bell: {driver: virtual, state: {rung: number}, events: {press: {count: number}}}
    rules:
      - name: Ring
        when: {event: press, from: bell}
        then: {send: set, to: bell, with: {rung: "{{ event.count }}"}}
"""


@pytest.fixture
def home(daemon):
    return daemon(HOME)


@pytest.fixture
def admin(home):
    return Client.root(home)


def hook(home, body, token="hook-token-1234"):
    return Client(home, token).fetch("POST", "/hooks/tank", body).status


def test_lists_and_events_come_in_pages(home, admin):
    first = admin.get("devices?limit=1")
    second = admin.get(f"devices?limit=1&after={first['next']}")
    assert [page["devices"][0]["name"] for page in (first, second)] == ["tank", "bell"] and second["next"] is None
    assert admin.call("GET", "devices?after=gone").code == "stale_cursor"

    cursor = admin.get("events")["next"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(admin.get, f"events?after={cursor}&wait=1m&limit=1")
        admin.ok("POST", "devices/bell/events/press", {"count": 1})
        page = waiting.result(30)
    assert [(event["event"], event["with"]) for event in page["events"]] == [("press", {"count": 1})]
    assert admin.get(f"events?after={page['next']}&wait=1m")["events"][0]["event"] == "report"


def test_readings_are_charted_exported_and_kept_over_a_restart(home, admin):
    assert hook(home, {"soil": 99}, token="wrong") == 401
    for soil in [10, 20, 60]:
        assert hook(home, {"soil": soil}) < 300
    home.wait_for(lambda: home.state("tank")["soil"] == 60)
    metrics = admin.fetch("GET", "/metrics").body.decode().splitlines()
    assert 'latch_device_state{device="tank",field="soil"} 60' in metrics
    assert "# TYPE latch_events_total counter" in metrics
    home.stop()
    home.start()
    for step in ["minute", "hour", "day"]:
        points = admin.get(f"devices/tank/history/soil?step={step}")["points"]
        assert (min(p["min"] for p in points), max(p["max"] for p in points)) == (10, 60)
        assert sum(p["mean"] * p["count"] for p in points) == pytest.approx(90)
    rows = csv.DictReader(admin.call("GET", "devices/tank/history/soil?step=day&format=csv").body.decode().splitlines())
    assert [(row["at"], float(row["mean"])) for row in rows] == [(p["at"], p["mean"]) for p in points]
    assert [admin.get(f"devices/tank/history/soil?since={span}")["step"] for span in ["1h", "30d", "900d"]] == [
        "minute",
        "hour",
        "day",
    ]


def test_a_refusal_gives_its_reason_and_reaches_the_inbox(home, admin):
    reply = admin.call("POST", "devices/tank/messages/pump", {"on": True})
    assert (reply.status, reply.code) == (409, "refused") and "water_ok" in reply.json["error"]["message"]
    admin.ok("POST", "devices/tank/events/notification", {"text": "Top up"})
    home.wait_for(lambda: admin.get("notifications")["count"] == 2)
    newer, older = admin.get("notifications")["notifications"]
    assert newer["text"] == "Top up" and older["text"].startswith("Could not send pump: ")
    admin.ok("DELETE", f"notifications?through={older['id']}")
    assert admin.get("notifications")["notifications"] == [newer]


def test_saving_is_checked_keeps_secrets_and_overwrites_nobody(home, admin):
    path = home.home / "home.yaml"
    original, opened = path.read_text(), admin.get("files/home.yaml")
    assert "hook-token" not in opened["text"]

    def save(old, new, version=opened["version"]):
        return admin.call("PUT", "files/home.yaml", {"text": opened["text"].replace(old, new), "version": version})

    refused = save("from: bell", "from: bel")
    assert refused.code == "faulty_home" and "home.yaml:7:" in refused.json["error"]["message"]
    assert path.read_text() == original
    assert save("Ring", "Chime").json["running"]
    assert save("Ring", "Toll").code == "conflict"
    assert path.read_text() == original.replace("Ring", "Chime") and admin.names("rules") == ["Chime"]

    write(home.home / "secrets.yaml", "key: value")
    for other in ["secrets.yaml", "..%2Fdata-0%2Fadmin.token"]:
        assert admin.call("GET", f"files/{other}").status == 404


def test_a_home_with_two_faulty_files_can_be_mended(home, admin):
    for name in ["a.yaml", "more/b.yaml"]:
        write(home.home / name, "rule: []")
    assert admin.call("POST", "reload").code == "faulty_home"
    assert [one["file"] for one in admin.ok("POST", "check")["diagnostics"]] == ["a.yaml", "more/b.yaml"]
    for route, running in [("files/a.yaml", False), ("files/more%2Fb.yaml", True)]:
        assert (
            admin.ok("PUT", route, {"text": "rules: []", "version": admin.get(route)["version"]})["running"] == running
        )


def test_devices_are_added_to_and_removed_from_the_files(home, admin):
    path = home.home / "home.yaml"
    original, label = path.read_text(), 'a: "b"\n{{ c }} # d'
    lamp = {"name": "lamp", "driver": "virtual", "settings": {"label": label, "state": {"on": "bool"}}}
    assert admin.ok("POST", "devices", lamp)["label"] == label
    assert admin.call("POST", "devices", lamp).code == "conflict"
    assert admin.call("POST", "devices", {"name": "x", "driver": "virtul"}).code == "faulty_home"
    assert admin.call("DELETE", "devices/bell").code == "faulty_home"
    admin.ok("DELETE", "devices/lamp")
    assert path.read_text() == original and admin.names("devices") == ["tank", "bell"]


def test_malformed_and_oversized_requests_get_a_4xx(home, admin):
    press = "devices/bell/events/press"
    for method, path, body, status in [
        ("POST", press, b"{", 400),
        ("POST", press, b"[]", 400),
        ("POST", press, b'{"count": "\xff"}', 400),
        ("POST", press, b'{"count": 1e999}', 400),
        ("POST", press, b'{"count": ' + b"[" * 65 + b"]" * 65 + b"}", 400),
        ("POST", press, b'{"count": [' + b"{}," * 300_000 + b"{}]}", 400),
        ("POST", press, {"cuont": 1}, 400),
        ("POST", press, b'{"count": 1}'.ljust(1 << 20), 200),
        ("POST", press, iter([b" " * (1 << 20), b" "]), 413),
        ("POST", "devices/bell/events/nothing", None, 404),
        ("PUT", "devices", None, 405),
        ("GET", "nothing", None, 404),
        ("GET", "devices/%00%ff", None, 404),
        ("GET", "devices?limit=1001", None, 400),
        ("GET", "devices?colour=red", None, 400),
        ("GET", "events?after=99999999999999999999", None, 400),
        ("GET", "events?since=yesterday", None, 400),
        ("GET", "live", None, 400),
        ("GET", "devices/bell/history/rung?since=0001-01-01T00:00:00Z", None, 400),
        ("GET", "devices/bell/history/rung?since=1h&until=2h", None, 400),
        ("GET", "devices/bell/history/rung?since=8d&step=minute", None, 400),
        ("POST", "check", {"path": "home.yaml", "text": " " * ((512 << 10) + 1)}, 413),
        ("POST", "dry-run", {"events": ["bell.pres"]}, 400),
    ]:
        assert admin.call(method, path, body).status == status, (path, str(body)[:40])
    assert admin.call("POST", press, headers={"Content-Length": str((1 << 20) + 1)}).code == "too_large"


def test_slow_requests_delay_no_rule_and_get_a_408(home, admin):
    with contextlib.ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection(("127.0.0.1", home.port), 60)) for _ in range(100)]
        for number, connection in enumerate(slow):
            connection.sendall(b"POST /api/v1/session HTTP/1.1\r\n" + b"Content-Length: 9\r\n\r\n{" * (number % 2))
        admin.ok("POST", "devices/bell/events/press", {"count": 7})
        assert home.state("bell") == {"rung": 7}
        assert {connection.recv(12) for connection in slow} == {b"HTTP/1.1 408"}


def test_https(daemon, tmp_path):
    folder = write(tmp_path / "home/home.yaml", "home: {tls: {certificate: certificate.pem, key: key.pem}}").parent
    home = daemon(folder, started=False)
    home.spawn()
    assert home.process.wait(30) == 1 and "certificate.pem" in home.log
    certificate, _ = make_certificate(folder)
    home.spawn()
    home.wait_for(lambda: is_listening(home.port) and "https://" in home.log)
    trust = ssl.create_default_context(cafile=certificate)
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", home.port, context=trust)) as connection:
        connection.request("DELETE", "/api/v1/session")
        assert connection.getresponse().headers["Set-Cookie"].endswith("; Secure")
    home.cli("status")
