"""The driver against a real Home Assistant. The tests share one, so each keeps to entities of its own."""

import json
import os
import types

import pytest
import yaml
from harness import Server, json_lines, write
from hass import HomeAssistant
from peers import BrokerPeer

HELPERS = """
input_boolean: {valve: {}}
input_number: {level: {min: 0, max: 10, step: 0.5}}
timer: {egg: {}}
scene: [{name: Dark, entities: {light.kitchen_lights: "off"}}]
script:
  slow:
    sequence:
      - wait_for_trigger: {trigger: event, event_type: go_on}
      - {variables: {result: {twice: "{{ number * 2 }}"}}}
      - {stop: done, response_variable: result}
crowd:
"""

# An integration with thousands of entities, which change as fast as Home Assistant can tell of them, or faster.
CROWD = {
    "custom_components/crowd/manifest.json": '{"domain": "crowd", "name": "Crowd", "version": "1"}',
    "custom_components/crowd/__init__.py": """
        import asyncio

        async def async_setup(hass, config):
            async def change(call):
                for number in range(5000):
                    if "to" in call.data:
                        attributes = {"friendly_name": f"Crowd {number}", "note": "x" * 250}
                        hass.states.async_set(f"sensor.crowd_{number}", call.data["to"], attributes)
                    else:
                        hass.states.async_remove(f"sensor.crowd_{number}")
                    if number % 100 == 0 and not call.data.get("at_once"):
                        await asyncio.sleep(0)

            hass.services.async_register("crowd", "change", change)
            return True
        """,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home-assistant")
    broker = Server("mosquitto", folder / "broker")
    ha = HomeAssistant(folder / "ha", HELPERS, demo=True, mqtt=broker, files=CROWD)
    running = [broker, ha]
    try:
        running.append(BrokerPeer(broker.start()))
        yield types.SimpleNamespace(ha=ha.start(), peer=running[-1])
    finally:
        for process in running:
            process.kill()


@pytest.fixture
def ha(shared):
    return shared.ha


@pytest.fixture
def announce(shared):
    """`announce("switch", "pump", …)` makes an entity of a device on the broker, and returns its availability's topic."""

    def make(component, name, **config):
        status = f"{name}/status"
        config |= {"name": name, "unique_id": name, "state_topic": name, "availability_topic": status}
        shared.peer.publish(status, "online", retain=True)
        shared.peer.publish(f"homeassistant/{component}/{name}/config", json.dumps(config), retain=True)
        entity = f"{component}.{name}"
        shared.ha.wait_for(lambda: shared.ha.states().get(entity, {}).get("state") == "unknown", entity)
        return status

    return make


def home_text(ha, devices, rules=()):
    entries = {name: {"driver": "homeassistant"} | settings for name, settings in devices.items()}
    return ha.drivers + yaml.safe_dump({"devices": entries, "rules": list(rules)}, sort_keys=False)


def noting(trigger, text):
    return {"name": text, "when": trigger, "then": {"notify": text}}


def inbox(home):
    return [entry["text"] for entry in reversed(home.api("GET", "notifications?limit=200")["notifications"])]


def send(home, device, message, **arguments):
    return home.api("POST", f"devices/{device}/messages/{message}", arguments)


def shows(home, device, **expected):
    home.wait_for(lambda: expected.items() <= home.state(device).items(), f"{device} to show {expected}", 60)


def with_token(token):
    return os.environ | {"HASS_TOKEN": token}


def test_a_discovered_home_reads_and_commands_each_kind(ha, latch, daemon, tmp_path):
    registry = ha.ask({"type": "config/entity_registry/get", "entity_id": "light.bed_light"})
    ha.ask({"type": "config/device_registry/update", "device_id": registry["device_id"], "area_id": "bedroom"})
    ha.ask(
        {
            "type": "config/entity_registry/update",
            "entity_id": "input_number.level",
            "name": "Level",
            "area_id": "living_room",
        }
    )
    started = latch("init", "home", "--home-assistant", ha.url, env=with_token(ha.token))
    folder = tmp_path / "home"
    written = (folder / "discovered.yaml").read_text()
    assert ha.token not in written + started.stdout + started.stderr
    assert ha.token in (folder / "secrets.yaml").read_text()
    assert (folder / "secrets.yaml").stat().st_mode & 0o077 == 0
    assert "left out" not in started.stdout
    write(folder / "more.yaml", yaml.safe_dump({"rules": [noting({"event": "pressed", "from": "push"}, "pushed")]}))
    latch("check", "--strict", "home")

    home = daemon(folder)
    assert (home.device("bed_light")["room"], home.device("level")["room"]) == ("Bedroom", "Living Room")
    shows(home, "outside_temperature", temperature=15.6, state="15.6")
    shows(home, "movement_backyard", occupancy=True)
    shows(home, "basement_floor_wet", water_leak=False)
    shows(home, "hvac", temperature=22, heating=False)
    shows(home, "garage_door", position=0)
    home.wait_for(lambda: home.device("decorative_lights")["switches"][0]["position"] == "on")
    assert [message["name"] for message in home.device("garage_door")["manifest"]["messages"]] == [
        "open",
        "close",
        "stop",
    ]

    for device, entity, message, arguments, state, attributes, shown in [
        ("ac", "switch.ac", "power", {"on": True}, "on", {}, {"power": True}),
        ("ac", "switch.ac", "toggle", {}, "off", {}, {"power": False}),
        ("bed_light", "light.bed_light", "light", {"brightness": 40, "kelvin": 3000}, "on",
         {"brightness": 102, "color_temp_kelvin": 3000}, {"power": True, "brightness": 40, "kelvin": 3000}),
        ("bed_light", "light.bed_light", "light", {"color": "#FF0000", "transition": "2s"}, "on",
         {"rgb_color": [255, 0, 0]}, {"color": "#ff0000", "kelvin": None}),
        ("bed_light", "light.bed_light", "power", {"on": False}, "off", {}, {"power": False, "brightness": 40}),
        ("bed_light", "light.bed_light", "dim", {"by": -20}, "on", {"brightness": 51}, {"brightness": 20}),
        ("garage_door", "cover.garage_door", "open", {}, "open", {}, {"position": 100}),
        ("hall_window", "cover.hall_window", "move", {"position": 20}, "open", {"current_position": 20},
         {"position": 20}),
        ("hvac", "climate.hvac", "set_mode", {"mode": "heat"}, "heat", {}, {"mode": "heat"}),
        ("hvac", "climate.hvac", "set_target", {"target": 19.5}, "heat", {"temperature": 19.5}, {"target": 19.5}),
        ("front_door", "lock.front_door", "unlock", {}, "unlocked", {}, {"locked": False, "state": "unlocked"}),
        ("percentage_full_fan", "fan.percentage_full_fan", "set_speed", {"speed": 66}, "on", {"percentage": 66},
         {"power": True, "speed": 66}),
        ("orchard", "valve.orchard", "power", {"on": True}, "open", {}, {"power": True, "state": "open"}),
        ("level", "input_number.level", "set_value", {"value": 2.5}, "2.5", {}, {"value": 2.5}),
        ("speed", "select.speed", "set_value", {"value": "light_speed"}, "light_speed", {}, {"value": "light_speed"}),
        ("text", "text.text", "set_value", {"value": "{{ 1 }}"}, "{{ 1 }}", {}, {"value": "{{ 1 }}"}),
    ]:  # fmt: skip
        send(home, device, message, **arguments)
        shows(home, device, **shown)
        assert ha.state(entity) == state
        assert attributes.items() <= ha.attributes(entity).items()
    send(home, "push", "press")
    home.wait_for(lambda: inbox(home) == ["pushed"])
    send(home, "dark", "activate")
    shows(home, "kitchen_lights", power=False)
    assert "35" in home.api("POST", "devices/hvac/messages/set_target", {"target": 99}, 409)["error"]["message"]
    assert [device["name"] for device in home.api("GET", "overview")["devices"] if device["unreadable_payloads"]] == []
    assert ha.token not in home.log

    ha.ask({"type": "config/entity_registry/update", "entity_id": "switch.ac", "new_entity_id": "switch.cooler"})
    home.wait_for(lambda: "has no entity switch.ac;" in (home.device("ac")["reason"] or ""))
    found = json_lines(latch("discover", "home", "--write", "--json").stdout)
    assert [(line["name"], line["status"]) for line in found if line["status"] != "known"] == [("ac", "moved")]
    assert (folder / "discovered.yaml").read_text() == written.replace("entity: switch.ac", "entity: switch.cooler")
    shows(home, "ac", power=False)


def test_the_server_calls_actions_and_hears_the_bus(ha, daemon, tmp_path):
    events = {
        "ring": {"event_type": "door.bell", "match": {"door": "front"}, "fields": {"times": {"type": "number"}}},
        "egg": {"event_type": "timer.finished", "match": {"entity_id": "timer.egg"}},
        "state_reported": {},
        "boiled": {},
    }
    devices = {"server": {"events": events}, "patient": {}, "alarm": {"entity": "alarm_control_panel.security"}}
    devices["alarm"]["code"] = "1234"
    slow = {"send": "call", "to": "patient", "with": {"action": "script.slow", "data": {"number": 21}}, "as": "done"}
    boiled = {"send": "fire", "to": "server", "with": {"event": "boiled", "data": {"length": "{{ 90s }}"}}}
    rules = [
        {"name": "Boiled", "when": {"event": "egg", "from": "server"}, "then": boiled},
        noting({"event": "boiled", "from": "server"}, "for {{ event.data.length }} seconds"),
        noting({"event": "ring", "from": "server"}, "{{ event.times }} at {{ event.data.door }}"),
        noting({"event": "egg", "from": "server"}, "egg"),
        {"name": "Slow", "when": {"event": "start", "from": "latch"}, "then": [slow, {"notify": "{{ done.response.twice }}"}]},
    ]  # fmt: skip
    file = write(tmp_path / "home/home.yaml", home_text(ha, devices, rules))
    home = daemon(file.parent)
    ha.wait_for(lambda: ha.state("script.slow") == "on")

    weather = "weather.demo_weather_north"
    answer = send(home, "server", "call", action="weather.get_forecasts", target=weather, data={"type": "daily"})
    assert answer["answer"]["response"][weather]["forecast"][0]["condition"]
    refusal = home.api("POST", "devices/server/messages/call", {"action": "light.explode"}, 409)
    assert "light.explode not found" in refusal["error"]["message"]
    send(home, "alarm", "arm", mode="night")
    assert ha.state("alarm_control_panel.security") in ["arming", "armed_night"]
    send(home, "alarm", "disarm")
    shows(home, "alarm", state="disarmed")

    for number in range(3):
        devices[f"sun{number}"] = {"entity": "sun.sun", "attributes": {"rising": "bool"}}
        write(file, home_text(ha, devices, rules))
        home.api("POST", "reload")
        shows(home, f"sun{number}", rising=ha.attributes("sun.sun")["rising"], state=ha.state("sun.sun"))
    ha.fire("door.bell", {"door": "back", "times": 1})
    ha.fire("door.bell", {"door": "front", "times": 2})
    send(home, "server", "call", action="timer.start", target="timer.egg", data={"duration": 1})
    home.wait_for(lambda: "for 90 seconds" in inbox(home))
    send(home, "server", "fire", event="go_on")
    home.wait_for(lambda: "42" in inbox(home))
    assert "cannot hear state_reported" in home.log
    assert inbox(home)[1:] == ["2 at front", "egg", "for 90 seconds", "42"]


def test_a_guarded_switch_that_is_unavailable_is_stuck_and_then_ends_off(ha, shared, announce, daemon):
    # The broker plays the relay: it returns each command as the state.
    status = announce("switch", "pump", command_topic="pump", retain=True)
    devices = {"pump": {"entity": "switch.pump", "guards": {"power": {"only_if": "house.dry"}}}}
    devices["house"] = {"driver": "virtual", "state": {"dry": {"type": "bool", "initial": True}}}
    rules = [noting({"event": name, "from": "pump"}, name) for name in ["stuck", "unstuck"]]
    rules.append(noting({"changed": "pump.state"}, "{{ event.old }} to {{ event.new }}"))
    home = daemon(home_text(ha, devices, rules))
    send(home, "pump", "power", on=True)
    shows(home, "pump", power=True)

    shared.peer.publish(status, "offline", retain=True)
    shows(home, "pump", power=None, state="unavailable")
    send(home, "house", "set", dry=False)
    home.wait_for(lambda: "stuck" in inbox(home), "the switch to be stuck", 60)
    assert any("switch.pump is unavailable in Home Assistant" in text for text in inbox(home))
    assert shared.peer.heard("pump") == ["ON"]

    shared.peer.publish(status, "online", retain=True)
    home.wait_for(lambda: "unstuck" in inbox(home))
    assert (ha.state("switch.pump"), home.device("pump")["switches"][0]["position"]) == ("off", "off")
    changes = ["unknown to on", "on to unavailable", "unavailable to on", "on to off"]
    assert [text for text in inbox(home) if text in changes] == changes
    home.api("POST", "devices/pump/messages/toggle", {}, 409)


def test_restarts_in_either_order_fire_no_old_press_and_lose_no_subscription(ha, shared, announce, daemon):
    status = announce("event", "remote", event_types=["one", "two", "three", "four", "five"])
    devices = {
        "remote": {"entity": "event.remote"},
        "valve": {"entity": "input_boolean.valve"},
        "server": {"events": {"mark": {}}},
        "steady": {"entity": "binary_sensor.movement_backyard"},
        "house": {"driver": "virtual", "events": {"enough": {}}},
    }
    shut = {"send": "power", "to": "valve", "with": {"on": False}}
    rules = [
        {"name": "Shut", "when": {"event": "enough", "from": "house"}, "then": shut},
        noting({"event": "action", "from": "remote"}, "{{ event.action }}"),
        noting({"event": "mark", "from": "server"}, "mark"),
    ]
    heard = []

    def press(action):
        shared.peer.publish("remote", json.dumps({"event_type": action}))
        ha.wait_for(lambda: ha.attributes("event.remote")["event_type"] == action)

    def only_a_new_press_is_heard(action):
        home.wait_for(lambda: all(home.device(name)["online"] for name in devices), "the devices", 90)
        press(action)
        ha.fire("mark")
        heard.extend([action, "mark"])
        home.wait_for(lambda: inbox(home).count("mark") >= heard.count("mark") and action in inbox(home))
        assert sorted(text for text in inbox(home) if "valve" not in text) == sorted(heard)

    press("five")
    home = daemon(home_text(ha, devices, rules))
    shared.peer.publish(status, "offline", retain=True)
    shows(home, "remote", state="unavailable")
    shared.peer.publish(status, "online", retain=True)
    only_a_new_press_is_heard("one")

    home.stop()
    press("five")
    home.start()
    only_a_new_press_is_heard("two")

    since = home.state("steady")["last_changed"]
    ha.stop()
    shows(home, "steady", state=None, value=None)
    ha.start()
    only_a_new_press_is_heard("three")
    assert home.state("steady")["last_changed"] == since

    # Home Assistant comes back with the valve off, so the off that is owed changes nothing, and has no echo.
    send(home, "valve", "power", on=True)
    shows(home, "valve", power=True)
    home.kill()
    ha.call("input_boolean.turn_off", entity_id="input_boolean.valve")
    ha.stop()
    home.start()
    shows(home, "steady", state=None)
    home.cli("emit", "house.enough")
    assert home.device("valve")["switches"][0]["position"] != "off"
    ha.start()
    only_a_new_press_is_heard("four")
    home.wait_for(lambda: home.device("valve")["switches"][0]["position"] == "off", "the off to be confirmed")


def test_five_thousand_entities_and_a_burst_of_changes(ha, daemon):
    devices = {f"s{number}": {"entity": f"sensor.crowd_{number}"} for number in range(5000)}
    devices["count"] = {"driver": "virtual", "state": {"changes": {"type": "integer", "initial": 0}}}
    count = {"send": "set", "to": "count", "with": {"changes": "{{ count.changes + 1 }}"}}
    rule = {"name": "Count", "when": {"event": "state_changed", "from": "crowd"}, "then": count}
    text = home_text(ha, devices, [rule]) + f"groups: {{crowd: [{', '.join(list(devices)[:-1])}]}}\n"

    def values():
        return [device["state"].get("value") for device in home.api("GET", "overview")["devices"]]

    def all_show(value):
        shows(home, "s4999", value=value)
        home.wait_for(lambda: values().count(value) == 5000, f"all to show {value}", 120)

    ha.call("crowd.change", to="1")
    try:
        home = daemon(text)
        all_show(1)
        ha.call("crowd.change", to="2")
        shows(home, "count", changes=5000)
        # This is more than Home Assistant queues for any client, so it hangs up.
        ha.call("crowd.change", to="3", at_once=True)
        all_show(3)
    finally:
        home.kill()
        ha.call("crowd.change")


def test_a_tile_shows_the_raw_state_only_where_there_is_no_other(ha, daemon, visit):
    devices = {"wet": {"entity": "binary_sensor.basement_floor_wet", "has": ["water_leak"]}}
    devices["mower"] = {"entity": "lawn_mower.my_lawn_mower"}
    page = visit(daemon(home_text(ha, devices)))
    for summary in ["Dry", "docked"]:
        page.get_by_text(summary, exact=True).wait_for()


def test_a_wrong_token_a_missing_entity_and_a_members_token_are_each_one_line(ha, latch, daemon, tmp_path):
    for environment, remedy in [(with_token("wrong"), "refused the token; make"), (with_token(""), "HASS_TOKEN")]:
        failed = latch("init", "home", "--home-assistant", ha.url, env=environment, status=1)
        assert len(failed.stderr.splitlines()) == 1
        assert remedy in failed.stderr
    assert not (tmp_path / "home").exists()

    devices = {"lamp": {"entity": "light.nowhere"}, "server": {"events": {"zha_event": {}, "hue_event": {}}}}
    text = home_text(ha, devices)
    file = write(tmp_path / "home/home.yaml", text.replace(ha.token, "not a token at all"))
    home = daemon(file.parent)
    home.wait_for(lambda: "make a long-lived access token" in (home.device("lamp")["reason"] or ""))

    member = ha.token_of_new_member("max")
    write(file, text.replace(ha.token, member))
    for line in [
        "has no entity light.nowhere; check its id",
        "may not hear zha_event, hue_event; use the token of an administrator",
    ]:
        home.wait_for(lambda line=line: line in home.log)
        assert home.log.count(line) == 1
    for message, arguments in [("fire", {"event": "knock"}), ("call", {"action": "timer.reload"})]:
        refusal = home.api("POST", f"devices/server/messages/{message}", arguments, 409)
        assert "use the token of an administrator" in refusal["error"]["message"]
    assert "bed_light" in latch("discover", "other", "--home-assistant", ha.url, env=with_token(member)).stdout
    assert member not in home.log
