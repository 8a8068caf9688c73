"""`latch import home-assistant` as a person uses it. test_importing_sameness.py compares behaviour in depth."""

import os

import yaml
from harness import eventually, json_lines, write

AUTOMATIONS = """\
- alias: Hall light
  triggers: {trigger: state, entity_id: binary_sensor.hall, to: "on"}
  actions: {action: light.turn_on, target: {entity_id: light.hall}}
- alias: On start
  triggers: {trigger: homeassistant, event: start}
  actions: !include missing.yaml
- alias: Hook
  triggers: {trigger: webhook, webhook_id: a}
  actions: {action: light.turn_on}
"""

# Each call is made as an event, which names who made it. Home Assistant runs these with `who: original`.
LIVE = """\
- alias: First values and dropouts
  triggers: {trigger: state, entity_id: binary_sensor.door, to: "on"}
  mode: queued
  actions: {event: made, event_data: {who: WHO, what: opened}}
- alias: Crossings
  triggers: {trigger: numeric_state, entity_id: sensor.tank, above: 30}
  mode: queued
  actions: {event: made, event_data: {who: WHO, what: full}}
- alias: Attributes
  triggers: {trigger: state, entity_id: light.desk}
  mode: queued
  actions:
    event: made
    event_data:
      who: WHO
      what: "desk {{ trigger.from_state.state }}>{{ trigger.to_state.state }}: {{ state_attr('light.desk', 'level') }}."
- alias: Responses and errors
  triggers: {trigger: event, event_type: ask.me}
  actions:
    - {action: script.double, data: {number: "{{ trigger.event.data.number }}"}, response_variable: reply}
    - {action: input_select.select_option, entity_id: input_select.mood, data: {option: b}, continue_on_error: true}
    - {event: made, event_data: {who: WHO, what: "{{ reply.twice }}"}}
    - {action: no.such_action, continue_on_error: true}
    - {event: made, event_data: {who: WHO, what: after an error}}
"""
SCRIPT = """
script:
  double:
    mode: parallel
    sequence: [{variables: {result: {twice: "{{ number * 2 }}"}}}, {stop: done, response_variable: result}]
input_select: {mood: {options: [a]}}
automation: !include live.yaml
"""


def test_it_says_what_became_of_each_automation(latch, tmp_path):
    write(tmp_path / "config/automations.yaml", AUTOMATIONS)
    write(tmp_path / "config/configuration.yaml", "automation: !include automations.yaml\n")
    result = latch("import", "home-assistant", "config", "home")
    assert result.stderr == "automations.yaml:6: warning: cannot read missing.yaml: no such file or directory\n"
    assert result.stdout.splitlines()[:8] == [
        "Left in Home Assistant:",
        "  1 because cannot read missing.yaml: no such file or directory",
        "      On start (automations.yaml:4)",
        "  1 because it has the trigger 'webhook'",
        "      Hook (automations.yaml:7)",
        "Imported; switch these off in Home Assistant when Latch takes over:",
        "  Hall light (automations.yaml:1)",
        "Imported 1 of 3 automations, with 3 devices, into home/imported.yaml.",
    ]
    latch("check", "--strict", "home")

    before = (tmp_path / "home/imported.yaml").read_text()
    assert "exists already" in latch("import", "home-assistant", "config", "home", status=1).stderr
    assert (tmp_path / "home/imported.yaml").read_text() == before

    lines = json_lines(latch("import", "home-assistant", "config/automations.yaml", "one.yaml", "--json").stdout)
    place = {"file": "automations.yaml", "line": 7, "entity": "automation.hook"}
    assert lines[2] == {"automation": "Hook", "status": "left", "reason": "it has the trigger 'webhook'"} | place
    assert lines[0]["status"] == "imported"


def test_a_failure_writes_nothing(latch, tmp_path):
    write(tmp_path / "compose.yaml", "services: {}\n")
    assert "compose.yaml:1: this is not" in latch("import", "home-assistant", "compose.yaml", "home", status=1).stderr
    assert "configuration.yaml" in latch("import", "home-assistant", ".", "home", status=1).stderr
    assert not (tmp_path / "home").exists()


def test_imports_run_beside_their_originals(latch, daemon, home_assistant, tmp_path):
    """Through the driver and a real connection, which the comparison on virtual clocks leaves out."""
    hass = home_assistant(SCRIPT, files={"live.yaml": LIVE.replace("WHO", "original")})
    hass.set_state("light.desk", "off", {"supported_color_modes": ["brightness"]})
    write(tmp_path / "copy.yaml", LIVE.replace("WHO", "import"))
    environment = os.environ | {"HASS_TOKEN": hass.token}
    result = latch("import", "home-assistant", "copy.yaml", "home", "--url", hass.url, env=environment)
    assert "Imported 4 of 4" in result.stdout
    text = (tmp_path / "home/imported.yaml").read_text()
    home = yaml.load(text, yaml.BaseLoader)
    assert home["home"]["latitude"] == "52"
    assert home["devices"]["desk"]["has"] == ["power", "brightness"]
    assert hass.token not in text

    write(tmp_path / "home/secrets.yaml", f"homeassistant_token: {hass.token}\n")
    running = daemon(tmp_path / "home")
    eventually(lambda: running.state("desk").get("state") == "off", "the entities")
    # Each change, with what it makes, if anything. A wrong call would come before the next that is expected.
    changes = [
        (("sensor.tank", "40"), None),
        (("binary_sensor.door", "on"), "opened"),
        (("binary_sensor.door", "on", {"battery": 5}), None),
        (("binary_sensor.door", "unavailable"), None),
        (("binary_sensor.door", "on"), "opened"),
        (("sensor.tank", "unavailable"), None),
        (("sensor.tank", "41"), "full"),
        (("light.desk", "on", {"level": 1}), "desk off>on: 1."),
        (("light.desk", "on", {"level": 2}), "desk on>on: 2."),
        (("light.desk", "unavailable"), "desk on>unavailable: None."),
        (None, 42),
        (("light.desk", "off"), "desk unavailable>off: None."),
    ]
    with hass.socket() as socket:
        socket.ask({"type": "subscribe_events", "event_type": "made"})
        for change, expected in changes:
            if change:
                hass.set_state(*change)
            else:
                hass.fire("ask.me", {"number": 21})
            if expected:
                made = [socket.receive()["data"] for _ in range(2)]
                assert {each["who"]: each["what"] for each in made} == {"original": expected, "import": expected}
    eventually(lambda: "no.such_action" in running.cli("why", "Responses and errors").stdout, "the run to fail")
