"""Guards and offs are on time whatever the rules, the clock and the database do."""

import contextlib
import sqlite3
import subprocess

import pytest
from harness import write

HOME = """
    drivers: {mqtt: {broker: "mqtt://127.0.0.1:%d"}}
    devices:
      tank: {driver: mqtt, subscribe: tank, state: {wet: bool}}
      loud: {driver: mqtt, subscribe: loud, state: {n: number}}
      pump: {driver: mqtt, preset: tasmota_switch, topic: pump, guards: {power: {only_if: tank.wet}}}
      valve: {driver: mqtt, preset: tasmota_switch, topic: valve, guards: {power: {max_on: 3s}}}
    rules:
      - name: "Heavy {{ item }}"
        for_each: [a, b, c, d, e, f, g, h]
        when: {event: message, from: loud}
        if: event.n >= 0
        then: {repeat: 3000, do: {let: {n: "sum([event.n, event.n * 2, event.n * 3, event.n * 4])"}}}
      - name: Asked
        when: {event: message, from: loud}
        if: event.n == -1
        then: {send: power, to: pump, with: {on: true}}
"""

# Every wait on the wall clock lasts an hour longer, as if the clock were set back during it. libfaketime cannot do that.
SET_BACK = """
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <semaphore.h>
    #include <time.h>

    int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
        struct timespec later = {deadline->tv_sec + 3600, deadline->tv_nsec};
        return sem_clockwait(semaphore, CLOCK_REALTIME, &later);
    }

    int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
        int is_since_boot = deadline->tv_sec < time(NULL) / 2;
        if (is_since_boot) return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, deadline);
        struct timespec later = {deadline->tv_sec + 3600, deadline->tv_nsec};
        return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, &later);
    }
"""


def switch_on(home, peer, device):
    home.api("POST", f"devices/{device}/messages/power", {"on": True})
    peer.wait_until_heard(f"cmnd/{device}/POWER", "ON")


def start(daemon, broker, peer, **options):
    peer.publish("tank", "true", retain=True)
    home = daemon(HOME % broker.port, **options)
    home.wait_for(lambda: home.state("tank")["wet"])
    return home


@contextlib.contextmanager
def locked_database(home):
    with contextlib.closing(sqlite3.connect(home.data / "latch.db", isolation_level=None, timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


# Under a sanitizer two events of the backlog may take longer than the valve's whole max_on.
@pytest.mark.plain_build
def test_guards_act_ahead_of_a_backlog(daemon, broker, peer):
    home = start(daemon, broker, peer)
    switch_on(home, peer, "pump")
    lines = "".join(f"{number}\n" for number in range(900))
    subprocess.run(["mosquitto_pub", *peer.address, "-t", "loud", "-l"], input=lines, text=True, check=True)
    peer.wait_until_heard("loud", "899")
    peer.publish("tank", "false")
    peer.wait_until_heard("cmnd/pump/POWER", "OFF")
    switch_on(home, peer, "valve")
    peer.wait_until_heard("cmnd/valve/POWER", "OFF")
    reached = home.state("loud")["n"]
    home.wait_for(lambda: home.state("loud")["n"] > reached, "more of the backlog, which the guards did not wait for")


def test_an_off_does_not_wait_for_a_locked_database(daemon, broker, peer):
    home = start(daemon, broker, peer)
    switch_on(home, peer, "pump")
    with locked_database(home):
        # This on: true cannot be stored, and is ahead of the off in the pump's outbox.
        peer.publish("loud", "-1")
        home.wait_for(lambda: home.device("pump")["waiting_messages"] == 1)
        peer.publish("tank", "false")
        peer.wait_until_heard("cmnd/pump/POWER", "OFF")
        assert home.api("GET", "status")["storage_error"] is None, "the off went out only once the commit had failed"
    home.wait_for(lambda: home.api("GET", "status")["storage_error"] is None)
    peer.catch_up()
    assert peer.heard("cmnd/pump/POWER").count("ON") == 1


def test_an_on_waits_until_it_is_stored(daemon, broker, peer):
    home = start(daemon, broker, peer)
    with locked_database(home):
        peer.publish("loud", "-1")
        home.wait_for(lambda: home.device("pump")["waiting_messages"] == 1)
        peer.catch_up()
        assert "ON" not in peer.heard("cmnd/pump/POWER")
    peer.wait_until_heard("cmnd/pump/POWER", "ON")


@pytest.mark.plain_build
def test_a_guard_wakes_in_a_quiet_home_whose_clock_is_set_back(daemon, broker, peer, tmp_path):
    library = tmp_path / "set_back.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, write(tmp_path / "set_back.c", SET_BACK)], check=True)
    home = start(daemon, broker, peer, env={"LD_PRELOAD": str(library)})
    switch_on(home, peer, "valve")
    peer.wait_until_heard("cmnd/valve/POWER", "OFF")
