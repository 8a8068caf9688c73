"""`latch discover`, `latch init --broker` and their routes, on a real broker."""

import json
import subprocess
import sys

import pytest
import yaml
from announcements import BLIND, BULB, PLUG, REMOTE, numeric, tasmota_config, zigbee_list
from harness import json_lines, write

DEVICES = "zigbee2mqtt/bridge/devices"
RULES = """
    rules:
      - name: Evening
        when: {event: action, from: sofa_remote}
        if: event.action == 'double'
        then:
          - {send: light, to: reading_lamp, with: {brightness: 50, kelvin: 2500}}
          - {send: move, to: blind, with: {position: 20}}
    """


@pytest.fixture
def url(broker):
    return f"mqtt://127.0.0.1:{broker.port}"


@pytest.fixture
def discover(latch):
    """Retained announcements have all come before the wait begins."""

    def run(*arguments, **options):
        return latch("discover", "home", "--wait", "0s", *arguments, **options)

    return run


def statuses(result):
    return {line.get("name") or line["subject"]: line["status"] for line in json_lines(result.stdout)}


def written(folder):
    return yaml.safe_load((folder / "home/discovered.yaml").read_text())["devices"]


@pytest.mark.parametrize("maker", ["zigbee", "tasmota"])
def test_one_rule_file_runs_a_found_remote_blind_and_either_bulb(maker, tmp_path, latch, discover, daemon, peer, url):
    devices = [(2, "Sofa remote", REMOTE), (3, "Blind", BLIND)]
    if maker == "zigbee":
        devices.append((1, "Reading lamp", BULB))
    else:
        peer.publish("tasmota/discovery/AABBCC000001/config", tasmota_config("Reading lamp", "lamp"), retain=True)
    peer.publish(DEVICES, zigbee_list(*devices), retain=True)
    write(tmp_path / "home/rules.yaml", RULES)
    discover("--broker", url, "--write")
    latch("check", "--strict", "home")
    home = daemon(tmp_path / "home")

    peer.publish("zigbee2mqtt/Sofa remote", '{"action": "single", "battery": 80}')
    peer.publish("zigbee2mqtt/Sofa remote", '{"action": "double", "battery": 80}')
    peer.wait_until_heard("zigbee2mqtt/Blind/set", '{"position":20}')
    if maker == "zigbee":
        peer.wait_for(lambda: peer.heard("zigbee2mqtt/Reading lamp/set"), "the bulb's command")
        assert peer.heard("zigbee2mqtt/Reading lamp/set") == ['{"state":"ON","brightness":127,"color_temp":400}']
        peer.publish("zigbee2mqtt/Reading lamp", '{"state": "ON", "brightness": 127, "color_temp": 400}')
    else:
        peer.wait_until_heard("cmnd/lamp/POWER", "ON")
        assert [peer.heard(f"cmnd/lamp/{name}") for name in ["Dimmer", "CT", "POWER"]] == [["50"], ["400"], ["ON"]]
        peer.publish("stat/lamp/RESULT", '{"POWER": "ON", "Dimmer": 50, "CT": 400}')
    home.wait_for(lambda: home.state("reading_lamp") == {"power": True, "brightness": 50, "kelvin": 2500})


def test_a_second_run_adds_follows_and_reports_and_keeps_the_owners_edits(tmp_path, latch, discover, peer, url):
    peer.publish(DEVICES, zigbee_list((1, "Lamp", BULB), (2, "Old plug", PLUG)), retain=True)
    assert statuses(discover("--broker", url, "--json")) == {"lamp": "new", "old_plug": "new"}
    assert not (tmp_path / "home").exists()
    discover("--broker", url, "--write")
    file = tmp_path / "home/discovered.yaml"
    first = file.read_text()
    assert (
        '  lamp: {driver: mqtt, unique_id: "0x0001", label: Lamp, preset: zigbee2mqtt_light, topic: Lamp,'
        " has: [power, brightness, kelvin]}\n" in first
    )
    assert "Nothing to write" in discover("--write").stdout
    assert file.read_text() == first

    edited = first.replace("  lamp: {", "  # By the sofa: é\n  sofa: {stale_after: 1h, ") + "# The end\n"
    file.write_text(edited)
    peer.publish(DEVICES, zigbee_list((1, "hall/lamp, left", BULB), (3, "Sofa", PLUG)), retain=True)
    assert statuses(discover("--write", "--json")) == {"sofa": "moved", "sofa_2": "new", "old_plug": "vanished"}
    kept = [line for line in file.read_text().splitlines() if "sofa_2" not in line]
    assert kept == edited.replace("topic: Lamp", "topic: 'zigbee2mqtt/hall/lamp, left'").splitlines()
    latch("check", "--strict", "home")


def test_a_device_that_was_declared_by_hand_gets_no_second_name_round_its_guard(tmp_path, discover, peer, url):
    peer.publish(DEVICES, zigbee_list((1, "Valve", PLUG), (2, "Button", REMOTE), (3, "Fan", PLUG)), retain=True)
    write(
        tmp_path / "home/home.yaml",
        f"""
        drivers: {{mqtt: {{broker: "{url}"}}}}
        devices:
          water: {{driver: mqtt, preset: zigbee2mqtt_switch, topic: zigbee2mqtt/Valve, guards: {{power: {{max_on: 1m}}}}}}
          bell: {{driver: mqtt, preset: zigbee2mqtt_remote, topic: Button}}
        """,
    )
    assert statuses(discover("--write", "--json")) == {"water": "known", "bell": "known", "fan": "new"}
    assert list(written(tmp_path)) == ["fan"]


def test_names_stay_text_and_what_is_broken_is_listed_beside_the_rest(tmp_path, latch, discover, peer, url):
    names = ['a: b, "c" }', "!secret x", "*star &amp", "null", "007", "Küche 温度", "🙂", "sun", "a\u2028b", "- 'x'"]
    devices = [(number, name, PLUG) for number, name in enumerate(names, 1)]
    backwards = [numeric("level", 7, value_min=9, value_max=1)]
    peer.publish(DEVICES, zigbee_list(*devices, (50, "x {{ on }}", PLUG), (51, "Odd", backwards)), retain=True)
    peer.publish("tasmota/discovery/01/config", '{"t": "cut', retain=True)
    node = {"ids": "n", "name": "Node\nrules: [x]"}
    good = {"name": "A", "stat_t": "n/a", "dev": node}
    peer.publish("homeassistant/sensor/a/config", json.dumps(good), retain=True)
    program = {**good, "name": "B", "val_tpl": "{% set x = 1 %}\nrules: 3\u2028{{ x }}"}
    peer.publish("homeassistant/sensor/b/config", json.dumps(program), retain=True)

    output = discover("--broker", url, "--write", "--all", "--json").stdout
    lines = [json.loads(line) for line in output.strip().split("\n")]
    reasons = {line["subject"]: line["reason"] for line in lines if line["status"] == "left_out"}
    assert sorted(reasons) == ["Odd", "tasmota/discovery/01/config", f"{DEVICES}, x {{{{ on }}}}"]
    assert "invalid JSON" in reasons["tasmota/discovery/01/config"]
    assert "'min' is above 'max'" in reasons["Odd"]
    latch("check", "--strict", "home")
    assert [entry["topic"] for entry in written(tmp_path).values() if "topic" in entry] == names
    assert {"küche_温度", "device_007", "device", "sun_2", "node_rules_x"} <= set(written(tmp_path))
    assert "{% set x = 1 %}" in (tmp_path / "home/discovered.yaml").read_text()


def test_init_starts_a_home_and_keeps_the_login_out_of_its_rule_files(tmp_path, latch, discover, server, daemon):
    port = server("mosquitto", "--login", "ann:hunter22").port
    login = ["-h", "127.0.0.1", "-p", str(port), "-u", "ann", "-P", "hunter22"]
    subprocess.run(
        ["mosquitto_pub", *login, "-q", "1", "-r", "-t", DEVICES, "-m", zigbee_list((1, "Fan", PLUG))], check=True
    )
    refused = latch("init", "home", "--broker", f"mqtt://ann:wrong999@127.0.0.1:{port}", status=1)
    assert "wrong999" not in refused.stderr
    assert not (tmp_path / "home").exists()

    result = latch("init", "home", "--broker", f"mqtt://ann:hunter22@127.0.0.1:{port}", "--wait", "0s")
    assert "hunter22" not in result.stdout + result.stderr
    holders = [file for file in (tmp_path / "home").iterdir() if "hunter22" in file.read_text()]
    assert [(file.name, file.stat().st_mode & 0o777) for file in holders] == [("secrets.yaml", 0o600)]
    latch("check", "--strict", "home")
    assert statuses(discover("--json")) == {"fan": "known"}
    assert daemon(tmp_path / "home").device("fan")["online"]


def test_an_admin_adds_chosen_devices_and_the_bridge_is_not_found(tmp_path, daemon, peer, url):
    peer.publish(DEVICES, zigbee_list((1, "Lamp", BULB), (2, "Fan", PLUG)), retain=True)
    home = daemon(f"""
        drivers: {{mqtt: {{broker: "{url}", client_id: house}}}}
        devices:
          flag: {{driver: virtual, state: {{up: bool}}}}
          out: {{driver: bridge, broker: "{url}", devices: flag}}
        """)
    peer.wait_until_heard("latch/out/status", "online")
    home.api("POST", "discovery/add", {"devices": []}, status=409)
    found = home.api("POST", "discovery/search", {"wait": "0s"})
    assert [(device["name"], device["status"]) for device in found["devices"]] == [("lamp", "new"), ("fan", "new")]
    assert found["left_out"] == found["failures"] == []

    home.api("POST", "discovery/add", {"devices": [{"unique_id": "0x0001"}, {"unique_id": "0x9"}]}, status=404)
    home.api("POST", "discovery/add", {"devices": [{"unique_id": "0x0001", "name": "flag"}]}, status=422)
    assert not (home.home / "discovered.yaml").exists()
    assert home.api("POST", "discovery/add", {"devices": [{"unique_id": "0x0001", "name": "porch"}]})["running"]
    assert set(home.state("porch")) == {"power", "brightness", "kelvin"}
    again = home.api("POST", "discovery/search", {"wait": "0s"})["devices"]
    assert [(device["name"], device["status"]) for device in again] == [("porch", "known"), ("fan", "new")]


def test_a_list_may_be_larger_than_other_payloads_and_is_refused_by_name_past_its_limit(tmp_path, discover, peer, url):
    for base, size in [("big", 2 << 20), ("huge", 17 << 20)]:
        file = write(tmp_path / base, zigbee_list((size, "Plug", [*PLUG, numeric("x", description="x" * size)])))
        subprocess.run(
            ["mosquitto_pub", *peer.address, "-q", "1", "-r", "-t", f"{base}/bridge/devices", "-f", file], check=True
        )
    found, refused = json_lines(discover("--broker", url, "--json").stdout)
    assert found["settings"]["topic"] == "big/Plug"
    assert (refused["subject"], refused["reason"]) == ("huge/bridge/devices", "its payload is over the limit of 16 MiB")


PLUGIN = """
    import json, sys
    settings = [{"name": "hub", "type": "text"}, {"name": "port", "type": "integer"}]
    settings.append({"name": "key", "type": "text", "secret": True})
    for line in sys.stdin:
        request = json.loads(line)
        if request["type"] == "hello":
            manifest = {"name": "hub", "summary": "A hub.", "settings": settings}
            result = {"protocol": 1, "manifest": manifest, "supports": ["discover"]}
        else:
            own = {"port": int(request["settings"]["hub"]), "key": "letmein"}
            result = {"devices": [{"id": "p", "name": "Porch", "settings": own}, {"name": "No id"}], "follow": ["port"]}
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
    """


def test_a_plugin_finds_devices_too(tmp_path, latch, discover):
    plugin = write(tmp_path / "home/plugins/hub", PLUGIN)
    plugin.write_text(f"#!{sys.executable}{plugin.read_text()}")
    plugin.chmod(0o755)
    write(tmp_path / "home/home.yaml", "drivers: {hub: {hub: 7}}")
    assert statuses(discover("--write", "--json")) == {"porch": "new", "No id": "left_out"}
    assert written(tmp_path) == {"porch": {"driver": "hub", "unique_id": "p", "label": "Porch", "port": 7}}
    write(tmp_path / "home/home.yaml", "drivers: {hub: {hub: 8}}")
    assert statuses(discover("--write", "--json"))["porch"] == "moved"
    assert int(written(tmp_path)["porch"]["port"]) == 8
    latch("check", "--strict", "home")


def test_with_nowhere_to_look_it_says_so(tmp_path, discover):
    write(tmp_path / "home/home.yaml", "rules:")
    assert "nowhere to look" in discover(status=1).stderr
    assert "'broker' must be" in discover("--broker", "no address", status=1).stderr
