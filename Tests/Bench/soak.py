"""Full load and a busy house, with reloads, broker restarts, floods and dashboard clients. `make soak` runs this with pytest."""

import contextlib
import itertools
import json
import os
import socket
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import write
from played_house import PlayedHouse, latch_home
from rig import HERE, figure, write_rules
from webclient import Client

SECONDS = int(os.environ.get("LATCH_SOAK_SECONDS", "600"))
ROOMS = 200
ROOMS_AT_ONCE = 16
LOAD_SECONDS = 15
EXTRA = """
    home: {retention: {journal_megabytes: 64}}
    devices:
      pump: {driver: virtual, messages: {flow: {on: bool}}, guards: {flow: {max_on: 500ms}}}
      edited: {driver: virtual, label: "%d"}
    """


def metrics(client):
    lines = client.fetch("GET", "/metrics").body.decode().splitlines()
    return {line.split()[0].removeprefix("latch_"): float(line.split()[-1]) for line in lines if line[0] != "#"}


def keep_browsing(client, done):
    """Stays for a few updates and leaves, as a phone does, while another connection never reads at all."""
    while not done.is_set():
        with client.listen(), client.listen() as updates:
            next(iter(updates))
            client.fetch("GET", "/api/v1/devices")
            done.wait(1)


def write_house(port, file):
    """Beside rules that have set the driver to QoS 0."""
    house = json.loads(latch_home(ROOMS, port))
    devices = {name: device | {"qos": 1} for name, device in house["devices"].items()}
    write(file, json.dumps({"devices": devices, "rules": house["rules"]}))


def live_in_the_house(port):
    """Fails on a lamp that is switched wrongly, or not at all. Gives the number of reports."""
    with PlayedHouse(port, ROOMS) as house:
        house.play(ROOMS_AT_ONCE, LOAD_SECONDS)
        house.leave_all()
        return house.reports


def flood(port):
    """MQTT packets written by hand, since a client library could not send them fast enough."""
    bodies = [b"\x00\x0cbench/in/%d" % rule + b'{"temp": 30, "seq": 0}' for rule in range(100, 1000)]
    packets = b"".join(bytes([0x30, len(body)]) + body for body in bodies)
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")
        while True:
            connection.sendall(packets)


def guard_lateness(home):
    """Switches the guarded pump on, and gives the seconds by which its `on: false` was late."""
    home.api("POST", "devices/pump/messages/flow", {"on": True})
    began = time.monotonic()
    home.wait_for(lambda: not home.device("pump")["guards"][0]["on_since"], "the guard")
    return time.monotonic() - began - 0.5


def test_soak(daemon, server, tmp_path):
    loadgen = tmp_path / "loadgen"
    subprocess.run(["cc", "-O2", "-o", loadgen, HERE / "loadgen.c", "-lmosquitto"], check=True)
    broker = server("mosquitto")
    write_rules(1000, broker.port, tmp_path / "home/bench.yaml")
    write_house(broker.port, tmp_path / "home/house.yaml")
    write(tmp_path / "home/extra.yaml", EXTRA % 0)
    home = daemon(tmp_path / "home")
    client, pid, done = Client.root(home), home.process.pid, threading.Event()
    browsers = [threading.Thread(target=keep_browsing, args=(client, done), daemon=True) for _ in range(3)]
    for browser in browsers:
        browser.start()

    load_command = [loadgen, "load", str(broker.port), "bench/out/", "1000", "64", "2000000", str(LOAD_SECONDS)]
    samples = []
    lateness = []
    answered = 0
    reports = 0
    end = time.monotonic() + SECONDS
    residents = ThreadPoolExecutor(max_workers=1)
    for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        # As fast as it answers, through reloads. The load generator fails on any loss.
        load = subprocess.Popen(load_command, stdout=subprocess.PIPE)
        living = residents.submit(live_in_the_house, broker.port)
        for edit in range(3):
            time.sleep(3)
            write(tmp_path / "home/extra.yaml", EXTRA % (turn * 3 + edit + 1))
            lateness.append(guard_lateness(home))
        answered += json.loads(load.communicate()[0])["events"]
        reports += living.result()

        # Faster than it can answer, until the broker is killed.
        flooder = threading.Thread(target=flood, args=(broker.port,))
        flooder.start()
        lateness += [guard_lateness(home) for _ in range(4)]
        broker.kill()
        flooder.join()
        broker.start()
        home.wait_for(lambda: home.device("d999")["online"] and not metrics(client)["waiting_messages"], timeout=120)
        size = sum(file.stat().st_size for file in home.data.glob("latch.db*")) / 2**20
        samples.append((figure(pid, "status", "VmRSS") / 1024, len(os.listdir(f"/proc/{pid}/fd")), size))
        print(f"turn {turn}: %.1f MiB, %d descriptors, %.0f MiB on disk" % samples[-1], flush=True)

    assert all(browser.is_alive() for browser in browsers)
    done.set()
    for browser in browsers:
        browser.join()
    totals = metrics(client)
    print(f"{answered:,} events answered with no loss; peak {figure(pid, 'status', 'VmHWM') / 1024:.0f} MiB")
    print(f"{reports:,} reports of the house, with no lamp switched wrongly")
    print(f"guard late by {statistics.median(lateness) * 1000:.0f} ms, at worst {max(lateness) * 1000:.0f} ms")
    print({name: int(count) for name, count in totals.items() if name.endswith("_total")})
    third = max(1, len(samples) // 3)
    (memory, descriptors, _), (memory_now, descriptors_now, _) = (
        map(statistics.median, zip(*part, strict=True)) for part in [samples[:-third][-third:], samples[-third:]]
    )
    assert memory_now < memory * 1.1 and descriptors_now <= descriptors + 6
    assert totals["messages_delivered_total"] + totals["messages_failed_total"] >= totals["rules_fired_total"]
    home.stop()
