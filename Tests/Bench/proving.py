"""What `latch prove` costs. `make bench` runs this with pytest, and it fails past a target."""

import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass

import pytest
from harness import PROGRAM, write
from rig import HERE, figure

ROOMS = 25
MIB = 1024
DRIVERS = {"mqtt": {"broker": "mqtt://localhost:1883"}}


@dataclass
class Proof:
    verdicts: list[str]
    reasons: list[str]
    seconds: float
    cpu_seconds: float
    peak_kib: int

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.peak_kib / MIB:.0f} MiB"


def prove(home, folder, *flags):
    with (folder / "verdicts").open("w+") as output:
        began = time.monotonic()
        run = subprocess.Popen([PROGRAM, "prove", home, "--json", *flags], stdout=output)
        # The system's own figure at the exit would include the memory of this process, from before the exec.
        peak = 0
        while resident := figure(run.pid, "status", "VmHWM"):
            peak = resident
            time.sleep(0.005)
        _, status, usage = os.wait4(run.pid, 0)
        seconds = time.monotonic() - began
        run.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        lines = [line for line in map(json.loads, output) if "verdict" in line]
    verdicts = [line["verdict"] for line in lines]
    reasons = [line.get("reason", "") for line in lines]
    return Proof(verdicts, reasons, seconds, usage.ru_utime + usage.ru_stime, peak)


def power(device, is_on):
    return {"send": "power", "to": device, "with": {"on": is_on}}


def follows(condition, device, **keys):
    return {
        "while": condition,
        "if_unknown": "end",
        "then": power(device, True),
        "finally": power(device, False),
    } | keys


def room_devices(room, can_fall_silent):
    sensors = {"air": ["temperature", "humidity"], "motion": ["occupancy"], "window": ["contact"]}
    devices = {
        f"{room}_{name}": {"driver": "mqtt", "preset": "zigbee2mqtt_sensor", "topic": f"{room}_{name}", "has": has}
        for name, has in sensors.items()
    }
    if can_fall_silent:
        devices[f"{room}_air"]["stale_after"] = "30m"
    for name in ["lamp", "heater", "fan"]:
        devices[f"{room}_{name}"] = {"driver": "mqtt", "preset": "tasmota_switch", "topic": f"{room}_{name}"}
    devices[f"{room}_button"] = {"driver": "mqtt", "events": {"press": {"topic": f"{room}/press"}}}
    flags = {name: {"type": "bool", "initial": False} for name in ["used", "airing", "boost"]}
    return devices | {room: {"driver": "virtual", "state": flags}}


def write_home(file, rooms, rules, promises, can_fall_silent=True):
    devices = {
        "phone": {"driver": "chat"},
        "house": {"driver": "virtual", "state": {"away": "bool", "count": "number"}},
    }
    for room in rooms:
        devices |= room_devices(room, can_fall_silent)
    named = [{"name": f"Rule {number}"} | rule for number, rule in enumerate(rules)]
    titled = [{"name": f"Promise {number}"} | promise for number, promise in enumerate(promises)]
    home = {"home": {"timezone": "UTC"}, "drivers": DRIVERS, "devices": devices, "rules": named, "promises": titled}
    return write(file, json.dumps(home))


def pairs(is_mended):
    """By its fault, the rules and the promise of each small home."""
    press = {"event": "press", "from": "a_button"}
    return {
        "a sensor falls silent": (
            [follows("a_air.temperature < 5", "a_heater", if_unknown="end" if is_mended else "keep")],
            {"never": "is_on(a_heater.power) and not known(a_air.temperature)", "longer_than": "1m"},
        ),
        "an earlier run ends a later one": (
            [
                {"when": press, "mode": "restart" if is_mended else "parallel"}
                | {"then": [power("a_lamp", True), {"wait": "3m"}], "finally": power("a_lamp", False)}
            ],
            {"whenever": press, "always": "is_on(a_lamp.power)", "for": "3m"},
        ),
        "two holds end together": (
            [
                follows("a_motion.occupancy", "a_lamp", **{"for": "7m"}),
                follows("a_air.humidity > 70" + " and not a_motion.occupancy" * is_mended, "a_fan", **{"for": "2m"}),
            ],
            {"whenever": power("a_lamp", True), "never": power("a_fan", True), "for": "1s"},
        ),
        "a restart skips a schedule": (
            [
                {"when": {"at": "07:00"}, "then": power("a_lamp", True)},
                {"when": {"at": "09:00", "catch_up": "1h" if is_mended else "1m"}, "then": power("a_lamp", False)},
            ],
            {"never": "is_on(a_lamp.power) and not between(07:00, 10:00)", "despite": {"down": "10m"}},
        ),
    }


@pytest.mark.parametrize("is_mended", [False, True])
@pytest.mark.parametrize("fault", pairs(is_mended=False))
def test_a_small_home(fault, is_mended, tmp_path):
    rules, promise = pairs(is_mended)[fault]
    proof = prove(write_home(tmp_path / "home.yaml", ["a"], rules, [promise]), tmp_path)
    print(f"\n{fault}, {proof.verdicts[0]}: {proof} (target: 1 s)")
    assert proof.verdicts == ["proved" if is_mended else "broken"]
    assert proof.seconds < 1


def write_race(file, is_mended, can_fall_silent):
    """Offs pile up behind a device that is away, so the search of the mended home is wide, and meets a cap."""
    rules = [
        follows("a_air.temperature < 16" + " and not a_fan.power" * is_mended, "a_heater"),
        follows("a_air.temperature > 27" + " and not a_heater.power" * is_mended, "a_fan"),
    ]
    outages = {"offline": {"a_heater": "5m", "a_fan": "5m"}}
    promise = {"never": "is_on(a_heater.power) and is_on(a_fan.power)", "despite": outages}
    return write_home(file, ["a"], rules, [promise], can_fall_silent)


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_race_between_two_outboxes(is_mended, tmp_path):
    proof = prove(write_race(tmp_path / "home.yaml", is_mended, can_fall_silent=False), tmp_path)
    print(f"\ntwo outboxes race, {proof.verdicts[0]}: {proof} (target: 1 s); {proof.reasons[0]}")
    assert proof.verdicts == ["no counter-example" if is_mended else "broken"]
    assert proof.seconds < 1


def test_the_race_with_one_more_timer(tmp_path):
    """The sensor's `stale_after` runs beside both outages, which multiplies the zones until the search stops."""
    proof = prove(write_race(tmp_path / "home.yaml", is_mended=True, can_fall_silent=True), tmp_path)
    print(f"\nthe race with one more timer: {proof}; {proof.reasons[0]}")
    assert proof.verdicts == ["no counter-example"]
    assert re.search(r"up to \d+ input", proof.reasons[0])
    assert proof.peak_kib < 300 * MIB


def test_the_hydroponics_pump(tmp_path):
    home = shutil.copytree(HERE / "../../examples/hydroponics", tmp_path / "home")
    promise = {"name": "Timed", "never": "is_on(bed.pump) and not bed.water_ok", "longer_than": "2s"}
    write(home / "timed.yaml", json.dumps({"promises": [promise]}))
    proof = prove(home, tmp_path, "--filter", "Timed")
    print(f"\nthe seedling bed's pump: {proof} (target: 5 s)")
    assert proof.verdicts == ["proved"]
    assert proof.seconds < 5


def room_rules(room):
    """Eight, of which five bear on the heater."""

    def flag(name, value):
        return {"send": "set", "to": room, "with": {name: value}}

    def flagged(name):
        return {"then": flag(name, True), "finally": flag(name, False)}

    press = {"event": "press", "from": f"{room}_button"}
    is_cold = f"{room}_air.temperature < (22 if {room}.boost else 19)"
    say = {"send": "say", "to": "phone", "with": {"text": f"{room}: {{{{ {room}_air.temperature }}}} degrees"}}
    return [
        {"while": f"{room}_motion.occupancy", "linger": "10m", "if_unknown": "end"} | flagged("used"),
        {"while": f"not {room}_window.contact", "for": "30s", "if_unknown": "end"} | flagged("airing"),
        {
            "when": press,
            "mode": "restart",
            "then": [flag("boost", True), {"wait": "1h"}],
            "finally": flag("boost", False),
        },
        follows(f"{is_cold} and {room}.used and not {room}.airing", f"{room}_heater"),
        {"when": {"changed": "house.away", "becomes": True}, "then": flag("boost", False)},
        follows(f"{room}.used and between(17:00, 23:30)", f"{room}_lamp"),
        follows(f"{room}_air.humidity > 70", f"{room}_fan", until=f"{room}_air.humidity < 60", linger="5m"),
        {"while": f"{room}_air.temperature > 30", "for": "5m", "linger": "1h", "then": say},
    ]


def test_two_hundred_rules_and_thirty_promises(tmp_path):
    rooms = [f"r{number}" for number in range(ROOMS)]
    kinds = [
        {"never": "is_on(ROOM_heater.power) and not ROOM_window.contact", "longer_than": "1m"},
        {"never": "is_on(ROOM_lamp.power) and not ROOM_motion.occupancy", "longer_than": "10m"},
        {"whenever": "ROOM_air.humidity > 70", "expect": "is_on(ROOM_fan.power)", "within": "1m"},
    ]
    promises = [json.loads(json.dumps(kind).replace("ROOM", room)) for room in rooms[:10] for kind in kinds]
    rules = [rule for room in rooms for rule in room_rules(room)]
    proof = prove(write_home(tmp_path / "home.yaml", rooms, rules, promises), tmp_path)
    print(f"\n{len(rules)} rules and {len(promises)} promises: {proof} (target: 30 s and 300 MiB)")
    assert proof.verdicts == ["proved"] * len(promises)
    assert proof.seconds < 30
    assert proof.peak_kib < 300 * MIB


def test_a_search_that_meets_its_cap(tmp_path):
    """The heaters of three rooms in one promise."""
    rooms = ["a", "b", "c"]
    is_wasting = " or ".join(f"(is_on({room}_heater.power) and not {room}_window.contact)" for room in rooms)
    rules = [rule for room in rooms for rule in room_rules(room)]
    home = write_home(tmp_path / "home.yaml", rooms, rules, [{"never": is_wasting, "longer_than": "1w"}])
    proof = prove(home, tmp_path, "--filter", "Promise")
    print(f"\na search that meets its cap: {proof}; {proof.reasons[0]}")
    assert proof.verdicts == ["no counter-example"]
    assert re.search(r"up to \d+ input", proof.reasons[0])
    assert proof.peak_kib < 300 * MIB
