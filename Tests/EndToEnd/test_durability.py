"""Kills, full disks, damaged files and wrong clocks, on the real daemon and a real broker."""

import collections
import contextlib
import http.client
import itertools
import os
import random
import resource
import sqlite3
import threading
import time

import pytest
from harness import faked_clock, free_port

KILLS = int(os.environ.get("LATCH_KILLS", "12"))
HOME = """
    home: {timezone: UTC}
    drivers: {mqtt: {broker: "mqtt://127.0.0.1:%d", qos: 1}}
    devices:
      house: {driver: virtual, events: {order: {n: number}, water: {time: duration}, force: {}}}
      safe:
        driver: mqtt
        messages: {note: {arguments: {n: number}, topic: out/safe, payload: "{{ n }}", repeatable: true, expires: 1d}}
      feeder:
        driver: mqtt
        messages: {dose: {arguments: {n: number}, topic: out/dose, payload: "{{ n }}", repeatable: false, expires: 1d}}
      valve:
        driver: mqtt
        messages: {flow: {arguments: {on: bool}, topic: out/valve, payload: "{{ on }}"}}
      pump:
        driver: mqtt
        messages: {flow: {arguments: {on: bool}, topic: out/pump, payload: "{{ on }}"}}
        guards: {flow: {max_on: 1s}}
    rules:
      - name: Order
        when: {event: order, from: house}
        mode: parallel
        then:
          - {send: dose, to: feeder, with: {n: "{{ event.n }}"}}
          - wait: 20ms
          - {send: note, to: safe, with: {n: "{{ event.n }}"}}
      - name: Water
        when: {event: water, from: house}
        mode: single
        then: [{send: flow, to: valve, with: {on: true}}, {wait: "{{ event.time }}"}]
        finally: {send: flow, to: valve, with: {on: false}}
      - name: Forgets the pump
        when: {event: force, from: house}
        then: {send: flow, to: pump, with: {on: true}}
    """


def wait_until_idle(home, peer):
    def is_idle():
        status = home.api("GET", "status")
        return status["runs"] == status["waiting_messages"] == 0

    home.wait_for(is_idle, "the daemon to finish its work")
    peer.catch_up()


def test_kills_at_random_moments_lose_nothing_and_repeat_nothing_unsafe(daemon, broker, peer):
    """`LATCH_KILLS=200` makes it long. An order counts as committed once the API has acknowledged it."""
    chance, numbers, committed = random.Random(1), itertools.count(), []
    home = daemon(HOME % broker.port)

    def keep_ordering():
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in numbers:
                home.api("POST", "devices/house/events/order", {"n": number})
                committed.append(number)
                event, fields = [("water", {"time": "60ms"}), ("force", {})][number % 2]
                home.api("POST", f"devices/house/events/{event}", fields)

    for _ in range(KILLS):
        orders = threading.Thread(target=keep_ordering)
        orders.start()
        time.sleep(chance.uniform(0.01, 0.4))
        home.kill()
        orders.join()
        if chance.random() < 0.25:
            # Once more, while it restores and carries on.
            home.spawn()
            time.sleep(chance.uniform(0, 0.3))
            home.kill()
        home.start()
    home.wait_for(lambda: peer.heard("out/pump")[-1] == "false", "the guard to stop the pump")
    wait_until_idle(home, peer)

    doses = collections.Counter(map(int, peer.heard("out/dose")))
    with contextlib.closing(sqlite3.connect(f"file:{home.data}/latch.db?mode=ro", uri=True)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        journal = "".join(text for (text,) in database.execute("SELECT records FROM journal"))
    doubts = [line for line in journal.splitlines() if '"kind":"failed"' in line and "in doubt" in line]
    unheard = [number for number in committed if number not in doses]
    print(
        f"{KILLS} kills, {len(committed)} orders; {len(doubts)} doses in doubt, of which {len(unheard)} never arrived"
    )
    assert len(committed) > KILLS
    assert set(committed) <= set(map(int, peer.heard("out/safe")))
    assert max(doses.values()) == 1
    assert all(any(f'"with":{{"n":{number}}}' in doubt for doubt in doubts) for number in unheard)
    assert "true" in peer.heard("out/valve") and peer.heard("out/valve")[-1] == peer.heard("out/pump")[-1] == "false"


def test_a_full_disk_is_reported_and_still_lets_things_be_switched_off(daemon, broker, peer, tmp_path):
    """The limit on a file's size stands in for the disk: unlike a mount, it needs no privileges."""
    yaml = HOME.replace("max_on: 1s", "only_if: house.wet").replace("virtual,", "virtual, state: {wet: bool},")
    home = daemon(yaml % broker.port)
    home.cli("emit", "house.report", "wet=true")
    home.cli("emit", "house.order", "n=1")
    home.cli("send", "valve.flow", "on=true")
    wait_until_idle(home, peer)
    home.cli("emit", "house.force")
    home.wait_for(lambda: peer.heard("out/pump") == ["true"])
    # Past the size of the log, and far below that of the write-ahead log.
    resource.prlimit(home.process.pid, resource.RLIMIT_FSIZE, (16_384, resource.RLIM_INFINITY))

    home.cli("emit", "house.report", "wet=false")
    home.cli("send", "valve.flow", "on=false", status=None)
    home.wait_for(lambda: peer.heard("out/valve")[-1] == peer.heard("out/pump")[-1] == "false", "both to be off")
    assert "cannot store" in home.cli("send", "feeder.dose", "n=2", status=1).stderr
    assert "Nothing can be stored" in home.cli("status").stdout
    assert home.log.count("cannot store anything") == 1 and peer.heard("out/dose") == ["1"]

    resource.prlimit(home.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    home.wait_for(lambda: peer.heard("out/dose") == ["1", "2"], "what was held back")
    home.kill()
    assert "house.order n=1" in home.start().cli("events").stdout


@pytest.mark.parametrize("damage", ["header", "middle", "cut", "newer"])
def test_a_damaged_or_newer_database_is_left_as_it_is(daemon, latch, damage):
    home = daemon("devices: {house: {driver: virtual}}")
    home.stop()
    file = home.data / "latch.db"
    whole = file.read_bytes()
    damaged = {
        "header": b"not a database!!" + whole[16:],
        "middle": whole[:4096] + b"\xff" * 8192 + whole[12288:],
        "cut": whole[: len(whole) // 2],
        "newer": whole[:60] + (99).to_bytes(4, "big") + whole[64:],
    }[damage]
    file.write_bytes(damaged)
    error = latch("run", home.home, "--data", home.data, "--listen", f"127.0.0.1:{free_port()}", status=1).stderr
    assert ("newer Latch" if damage == "newer" else "has been left as it is") in error and error.count("\n") == 1
    assert file.read_bytes() == damaged


@pytest.mark.plain_build
def test_a_clock_that_is_set_after_boot_causes_no_burst_and_shortens_no_wait(daemon, broker, peer, tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("-400d")
    yearly = "  - {name: Yearly, when: {cron: '0 0 1 1 *'}, then: {send: dose, to: feeder, with: {n: 1}}}\n"
    home = daemon(HOME % broker.port + yearly, env=faked_clock(clock))
    home.cli("emit", "house.water", "time=1h")
    (tmp_path / "next").write_text("+0")
    os.rename(tmp_path / "next", clock)
    home.wait_for(lambda: home.api("GET", "status") and "the clock jumped forward" in home.log)
    wait = next(wait for wait in home.api("GET", "rules/Water/why")["rules"][0]["waits"] if wait["until"])
    assert (
        time.time() + 3000
        < time.mktime(time.strptime(wait["until"][:19], "%Y-%m-%dT%H:%M:%S")) - time.timezone
        < time.time() + 3601
    )
    peer.catch_up()
    assert peer.heard("out/valve") == ["true"] and peer.heard("out/dose") == []
