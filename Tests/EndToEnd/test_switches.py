"""A switch ends off, or someone is told. Every check is of where the played relay truly stands.

`LATCH_ROUNDS=300` runs the random faults at length, and `LATCH_SEED` draws other ones.
"""

import json
import os
import random
import socket
import time

import pytest
from harness import eventually, run_latch, write
from played import Plug, Tank, Valves
from webclient import Client

HOUSE = "  house: {driver: virtual, state: {water: {type: bool, initial: false}}}\n"


@pytest.fixture
def play(broker, processes):
    def start(kind, topic):
        processes.append(kind(broker, topic))
        return processes[-1]

    return start


def watering(device, message="power", channel=""):
    send = f"send: {message}, to: {device}"
    return (
        f"  - {{name: Water {device} {len(channel) and channel[-1]}, while: house.water,\n"
        f"     then: {{{send}, with: {{on: true{channel}}}}}, finally: {{{send}, with: {{on: false{channel}}}}}}}\n"
    )


def home_text(broker, devices, rules="", head=""):
    url = f"mqtt://127.0.0.1:{broker.port}"
    drivers = f'drivers: {{mqtt: {{broker: "{url}"}}, hydroponics: {{broker: "{url}"}}}}\n'
    return f"{head}{drivers}devices:\n{HOUSE}{devices}rules:\n{rules or '  []'}\n"


def plug_entry(name="pump", topic="pump", more=""):
    return f"  {name}: {{driver: mqtt, preset: tasmota_switch, topic: {topic}{more}}}\n"


VALVES = """\
  valves:
    driver: mqtt
    availability: valves/status
    messages: {zone: {topic: valves/set, arguments: {on: bool, n: {type: integer, min: 1, max: 2}}}}
"""


def water(home, is_wanted):
    home.api("POST", "devices/house/messages/set", {"water": is_wanted})


def inbox(home):
    return [entry["text"] for entry in home.api("GET", "notifications")["notifications"]]


def position(home, device):
    return home.device(device)["switches"][0]["position"]


def start_watering(daemon, text, *relays, **options):
    home = daemon(text, **options)
    water(home, True)
    home.wait_for(lambda: all(relay.is_on for relay in relays), "the relays to come on")
    return home


def test_a_lost_off_is_repeated_across_a_kill_and_a_hand_is_then_left_alone(daemon, broker, play):
    pump = play(Plug, "pump")
    home = start_watering(daemon, home_text(broker, plug_entry(), watering("pump")), pump)
    pump.is_deaf = True
    water(home, False)
    home.wait_for(lambda: position(home, "pump") == "off_unconfirmed", "the broker's acknowledgement")
    assert "power off but unconfirmed" in home.cli("status").stdout
    home.kill()
    pump.is_deaf = False
    home.start().wait_for(lambda: position(home, "pump") == "off", "the confirmation")
    assert not pump.is_on

    pump.press()
    home.wait_for(lambda: position(home, "pump") == "on", "the report")
    assert home.device("pump")["switches"][0]["channels"][0]["owed_since"] is None
    assert "no difference" in home.cli("replay", home.home, "--since", "1h").stderr


def test_a_stuck_pump_leads_the_status_and_reaches_the_inbox_and_the_rules(daemon, broker, play):
    pump = play(Plug, "pump")
    tell = "  - {name: Tell, when: {event: [stuck, unstuck], from: pump}, then: {send: set, to: note, with: {last: '{{ event.name }}'}}}\n"
    devices = plug_entry() + "  note: {driver: virtual, state: {last: text}}\n"
    home = start_watering(daemon, home_text(broker, devices, watering("pump") + tell), pump)
    pump.is_deaf = True
    water(home, False)
    home.wait_for(lambda: inbox(home), "a notification", timeout=60)
    assert inbox(home)[0].startswith("pump.power may be stuck on: on=false was asked for at")
    assert home.cli("status").stdout.startswith("STUCK: pump.power may still be on")
    assert "STUCK: power may still be on" in home.cli("why", "pump").stdout
    assert home.state("note") == {"last": "stuck"}

    pump.drop_out()
    pump.is_deaf = False
    pump.connect(subscribe_after=2)
    home.wait_for(lambda: home.state("note") == {"last": "unstuck"}, "the pump to be unstuck", timeout=15)
    assert not pump.is_on and not home.api("GET", "status")["stuck"]


@pytest.mark.parametrize("while_down", [False, True], ids=["running", "down"])
@pytest.mark.parametrize("edit", ["renamed", "readdressed", "removed"])
def test_an_edit_still_switches_off_the_real_thing(daemon, broker, play, edit, while_down):
    pump = play(Plug, "pump")
    login = ", user: latch, password: !env WORD"
    before = home_text(broker, plug_entry(more=login), watering("pump"))
    home = start_watering(daemon, before, pump, env=os.environ | {"WORD": "hunter2222"})
    after = {
        "renamed": home_text(broker, plug_entry("bed")),
        "readdressed": home_text(broker, plug_entry(topic="other"), watering("pump")),
        "removed": home_text(broker, ""),
    }[edit]
    if while_down:
        home.kill()
    write(home.home / "home.yaml", after)
    if while_down:
        home.start()
    else:
        home.cli("reload")
    water(home, False)
    home.wait_for(lambda: not pump.is_on, "the old pump to go off")
    home.stop()
    assert not any(b"hunter2222" in file.read_bytes() for file in home.data.glob("latch.db*"))


@pytest.mark.parametrize("cause", ["faulty rules", "missing secret", "taken port"])
def test_a_start_that_fails_first_switches_off_and_says_so(daemon, broker, play, cause):
    pump, heater, lamp = play(Plug, "pump"), play(Plug, "heater"), play(Plug, "lamp")
    guarded = plug_entry("heater", "heater", ", guards: {power: {max_on: 1h}}")
    devices = plug_entry() + guarded + plug_entry("lamp", "lamp")
    home = start_watering(daemon, home_text(broker, devices, watering("pump")), pump)
    for name in "heater", "lamp":
        home.cli("send", f"{name}.power", "on=true")
    home.wait_for(lambda: heater.is_on and lamp.is_on, "the others to come on")
    home.kill()

    other = home.home / "other.yaml"
    with socket.socket() as squatter:
        if cause == "taken port":
            squatter.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            squatter.bind(("127.0.0.1", home.port))
            squatter.listen()
        else:
            write(
                other,
                "rules: {nonsense}"
                if cause == "faulty rules"
                else "devices: {t: {driver: hydroponics, token: !env UNSET}}",
            )
        said = run_latch(*home.command[1:], status=1).stderr
        assert (pump.is_on, heater.is_on, lamp.is_on) == (False, False, True)
        assert "pump.power was on, and has been switched off" in said
        assert "heater.power was on, and has been switched off" in said
        assert "lamp.power is on, and has been left on" in said
        assert "heater" not in run_latch(*home.command[1:], status=1).stderr

    other.unlink(missing_ok=True)
    home.start()
    assert home.api("GET", "rules")["rules"][0]["state"] == "active"
    assert "heater.power was cut off: Latch could not start" in inbox(home)


def test_on_stop_switches_off_what_is_guarded(daemon, broker, play):
    pump = play(Plug, "pump")
    devices = plug_entry(more=", guards: {power: {max_on: 1h}}")
    home = start_watering(daemon, home_text(broker, devices, watering("pump"), "home: {on_stop: switch_off}\n"), pump)
    pump.messages_to_lose = 1
    home.stop()
    assert not pump.is_on


def test_a_refused_reload_is_a_problem_that_rules_and_the_inbox_hear(daemon):
    home = daemon("""
        devices: {note: {driver: virtual, state: {last: text}}}
        rules: [{name: Tell, when: {event: problem, from: latch}, then: {send: set, to: note, with: {last: "{{ event.text }}"}}}]
        """)
    write(home.home / "other.yaml", "rules: [{name: X, when: {event: ring, from: nobody}, then: {wait: 1s}}]")
    home.wait_for(lambda: inbox(home), "a notification")
    assert "no device is named 'nobody'" in inbox(home)[0]
    assert home.state("note")["last"] == inbox(home)[0]


def test_a_refusal_shows_no_state_that_the_caller_may_not_see(daemon):
    home = daemon("""
        devices:
          phone: {driver: virtual, owner: anna, state: {place: {type: text, initial: clinic}}}
          sauna: {driver: virtual, messages: {power: {on: bool}}, guards: {power: {only_if: phone.place == 'home'}}}
        scripts:
          heat: {do: {send: power, to: sauna, with: {on: true}, as: answer}}
        """)
    anna, bo = (Client.invited(home, name) for name in ("anna", "bo"))
    for path, body in ("devices/sauna/messages/power", {"on": True}), ("scripts/heat/run", {}):
        assert "clinic" in anna.call("POST", path, body).body.decode()
        refusal = bo.call("POST", path, body)
        assert refusal.status == 409 and b"only_if is not met" in refusal.body and b"phone" not in refusal.body
    entries = eventually(lambda: bo.get("notifications")["notifications"], "a notification")
    assert "phone" not in json.dumps(entries)


def assert_a_hand_is_left_alone(home, plug):
    """No confirmed off is repeated, not even at a return, which would bring a repeat of one that was still owed."""
    home.wait_for(lambda: not home.device(plug.topic)["waiting_messages"], "the last repeat to leave")
    plug.drop_out()
    plug.on[1] = True
    heard = len(plug.commands)
    plug.connect()
    home.wait_for(lambda: position(home, plug.topic) != "off", "the report")
    assert position(home, plug.topic) == "on" and len(plug.commands) == heard
    plug.press()


def test_relays_end_off_under_random_kills_broker_restarts_and_dropouts(daemon, broker, play):
    draw = random.Random(int(os.environ.get("LATCH_SEED", "1")))
    pump, valves, tank = play(Plug, "pump"), play(Valves, "valves"), play(Tank, "tank")
    relays = [pump, valves, tank]
    devices = plug_entry() + VALVES + "  tank: {driver: hydroponics, topic: tank, guards: {pump: {only_if: true}}}\n"
    rules = (
        watering("pump") + watering("tank", "pump") + "".join(watering("valves", "zone", f", n: {n}") for n in (1, 2))
    )
    home = daemon(home_text(broker, devices, rules))

    def is_settled():
        return all(relay.listening.is_set() for relay in relays) and all(
            home.device(relay.topic)["online"] for relay in relays
        )

    def switch_on():
        """An `on: true` can be lost too, and nothing promises otherwise."""
        home.wait_for(is_settled, "every device to be back", timeout=60)
        water(home, True)
        deadline = time.monotonic() + 3
        eventually(lambda: is_all_on() or time.monotonic() > deadline)
        if not is_all_on():
            water(home, False)
        return is_all_on()

    def is_all_on():
        return pump.is_on and tank.is_on and valves.on == {1: True, 2: True}

    for number in range(int(os.environ.get("LATCH_ROUNDS", "6"))):
        eventually(switch_on, "the relays to come on", timeout=120)
        tries_a_hand = number % 10 == 0
        if tries_a_hand:
            # After an `on: true` whose report was lost, Latch takes the next "on" for that message's.
            home.wait_for(lambda: position(home, "pump") == "on", "the pump's report")
        faults = draw.sample(["loss", "dropout", "broker", "kill"], draw.randint(1, 3))
        is_long = number % 50 == 49
        away = [relay for relay in relays if "dropout" in faults and draw.random() < 0.7]
        if is_long:
            away = [pump]
        if "loss" in faults:
            pump.messages_to_lose = draw.randint(1, 2)
            tank.messages_to_lose = 1
        for relay in away:
            relay.drop_out()
        if "broker" in faults:
            broker.kill()
            for relay in relays:
                relay.listening.clear()
        water(home, False)
        time.sleep(draw.random() * 0.3)
        if "kill" in faults:
            home.kill()
            home.start()
        if is_long:
            home.wait_for(lambda: home.api("GET", "status")["stuck"], f"stuck in round {number}", timeout=30)
        if "broker" in faults:
            broker.start()
        for relay in away:
            relay.connect(subscribe_after=draw.choice([0, 0.2, 2]))
        home.wait_for(lambda: not any(relay.is_on for relay in relays), f"round {number} to end off: {faults}", 60)
        home.wait_for(lambda: position(home, "pump") == "off", f"the confirmation in round {number}", 65)
        pump.messages_to_lose = tank.messages_to_lose = 0

        home.wait_for(is_settled, "every device to be back", timeout=60)
        if tries_a_hand:
            assert_a_hand_is_left_alone(home, pump)
