"""`latch prove`, as a person runs it."""

import os
import pty
import re
import subprocess

import pytest
from harness import PROGRAM, ROOT, json_lines, write

HOME = """
devices:
  door: {driver: virtual, events: {opened: {}}, state: {left: number, right: number}}
  lamp: {driver: mqtt, broker: "mqtt://localhost", preset: shelly_switch, topic: lamp, has: [power]}
rules:
  - name: Light
    when: {event: opened, from: door}
    mode: restart
    then: [{send: power, to: lamp, with: {on: true}}, {wait: 5m}]
    finally: {send: power, to: lamp, with: {on: false}}
promises:
  - {name: Time to work, whenever: {event: opened, from: door}, always: is_on(lamp.power), for: 5m}
  - {name: Thrift, never: is_on(lamp.power), longer_than: 9m}
"""


@pytest.fixture
def home(tmp_path):
    return write(tmp_path / "home/home.yaml", HOME).parent


def test_each_verdict_is_a_line_and_a_printed_entry_fails_as_a_test(latch, home):
    lines = [line for line in json_lines(latch("prove", home, "--json", status=1).stdout) if "promise" in line]
    verdicts = [(line["promise"], line["verdict"]) for line in lines]
    assert verdicts == [("Time to work", "proved"), ("Thrift", "broken")]
    assert "lamp offline" in lines[0]["would_not_survive"] and lines[0]["assumed"]
    assert lines[1]["inputs"] == 2 and lines[1]["shortest"] is True
    write(home / "tests.yaml", "tests:\n" + lines[1]["test"])
    assert re.search(r"keeps 'Thrift':\n +it broke at", latch("test", home, status=1).stdout)


def test_strict_fails_what_is_not_proved(latch, home):
    write(home / "more.yaml", "promises: {name: Sampled, possible: door.left > door.right and door.left < door.right}")
    (line,) = json_lines(latch("prove", home, "--filter", "sampled", "--json").stdout)
    assert line["verdict"] == "no counter-example" and "tried at" in line["reason"]
    latch("prove", home, "--filter", "sampled", "--strict", status=1)
    assert latch("prove", home, "--filter", "work", "--strict").stdout.endswith("1 proved, 0 broken.\n")
    assert "no promise has 'x'" in latch("prove", home, "--filter", "x", status=1).stderr


def test_a_history_of_sampled_values_is_not_called_the_shortest(latch, home):
    write(home / "more.yaml", "promises: {name: Sampled, never: door.left > door.right}")
    (line,) = json_lines(latch("prove", home, "--filter", "sampled", "--json", status=1).stdout)
    assert line["shortest"] is False
    assert (
        "will do it, and fewer have not been ruled out:" in latch("prove", home, "--filter", "sampled", status=1).stdout
    )


def test_one_core_prints_what_all_do_and_only_a_terminal_sees_progress(latch, home):
    plain = latch("prove", home, status=1)
    assert plain.stderr == ""
    ours, theirs = pty.openpty()
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), PROGRAM, "prove", home]
    result = subprocess.run(one_core, stdout=subprocess.PIPE, stderr=theirs, text=True, check=False, timeout=120)
    assert result.stdout == plain.stdout
    assert b"trying 'Time to work'" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_a_home_without_promises_gets_warnings(latch, tmp_path):
    text = HOME.partition("    finally:")[0]
    printed = latch("prove", write(tmp_path / "home.yaml", text)).stdout
    assert re.search(
        r"warning: never switched off.*door reports opened.*has no promises, and 1 warning", printed, re.DOTALL
    )


def test_the_page_on_promises_prints_what_it_shows(latch, tmp_path):
    page = (ROOT / "docs/promises.md").read_text()
    text = re.findall(r"```yaml\n(# shed/home.yaml\n.*?)```", page, re.DOTALL)[0]
    broken, proved = re.findall(r"```console\n\$ latch prove shed\n(.*?)```", page, re.DOTALL)
    write(tmp_path / "shed/home.yaml", text)
    assert latch("prove", "shed", status=1).stdout == broken
    write(tmp_path / "shed/home.yaml", text.replace("if_unknown: keep", "if_unknown: end"))
    # Which faults a brief try finds is no part of the contract.
    faults = re.compile("(would not survive: ).*")
    assert faults.sub(r"\1", latch("prove", "shed").stdout) == faults.sub(r"\1", proved)


@pytest.mark.parametrize("condition", ["meter.count > 1e16", "meter.count == -3e20", "meter.count / 1e10 > 1e10"])
def test_a_limit_that_no_sensor_reaches_is_tried_too(latch, tmp_path, condition):
    home = f"""
        devices:
          meter: {{driver: virtual, state: {{count: number}}}}
        promises:
          - {{name: Small, never: {condition}}}
        """
    assert latch("prove", write(tmp_path / "home.yaml", home), status=1).stdout.startswith("broken: Small")
