"""Plugins, as their authors and users meet them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, eventually, json_lines, write

HOME = """
devices:
  box: {driver: unruly}
  house: {driver: virtual, state: {night: bool}, events: {knock: {}}}
rules:
  - name: Act on a knock
    when: {event: knock, from: house}
    then: {send: act, to: box}
"""

# Every wait of a semaphore, which is by the wall clock, ends at once, as if the clock were set forward during it.
SET_FORWARD = """
    #include <errno.h>
    #include <semaphore.h>

    int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
        if (sem_trywait(semaphore) == 0) return 0;
        errno = ETIMEDOUT;
        return -1;
    }
"""


def install(home, name, text):
    path = write(home / "plugins" / name, text)
    path.chmod(0o755)
    return path


@pytest.fixture
def home(tmp_path):
    install(tmp_path / "home", "unruly", (ROOT / "Tests/Plugins/unruly.py").read_text())
    return write(tmp_path / "home/home.yaml", HOME).parent


def act(running, how="well"):
    """The id of the process that took the message, or that it started."""
    running.wait_for(lambda: running.device("box")["online"], "the plugin to be online")
    return json.loads(running.cli("send", "box.act", f"how={how}", "--json").stdout)["answer"]["pid"]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_check_and_dry_run_know_a_plugin_and_never_start_it(home, latch):
    latch("plugin", "check", home / "plugins/unruly")
    latch("check", home, "--strict")
    assert "hurry" in latch("drivers", "unruly", "--home", home).stdout
    lines = json_lines(latch("dry-run", home, "--event", "house.knock", "--json").stdout)
    assert [(line["send"], line["with"]) for line in lines if "send" in line] == [("act", {"how": "well"})]
    assert set((home / "requests.log").read_text().split()) == {
        "hello",
        "ping",
        "no_such_request",
        "describe",
        "predict",
    }

    write(home / "home.yaml", HOME.replace("send: act", "send: akt").replace("unruly}", "unruly, extra: wrong}"))
    faults = latch("check", home, status=1).stderr
    assert "did you mean 'act'?" in faults
    assert re.search(r"home\.yaml:3:\d+: error: 'extra' is wrong", faults)


def test_a_broken_plugin_is_explained(home, latch):
    path = install(home, "unruly", (home / "plugins/unruly").read_text().replace('"type": "any"', '"type": "string"'))
    fault = "manifest.messages.act.arguments.line: unknown type 'string'; did you mean 'text'?"
    assert fault in latch("plugin", "check", path, status=1).stderr
    assert fault in latch("check", home, status=1).stderr
    assert "no such file" in latch("plugin", "check", home / "absent", status=1).stderr


def test_a_plugin_outlasts_reloads_crashes_and_hangs(home, daemon):
    running = daemon(home)
    first = act(running)
    write(home / "home.yaml", HOME.replace("Act on a knock", "Renamed"))
    running.cli("reload")
    assert act(running) == first

    assert "KeyError: 'lost'" in running.cli("send", "box.act", "how=crash", status=1).stderr
    running.wait_for(lambda: "box.online" in running.log, "the restart")
    second = act(running)
    assert second != first

    assert "200ms" in running.cli("send", "box.hurry", "how=hang", status=1).stderr
    running.cli("send", "house.set", "night=true")
    assert is_running(second), "the rest of the home must not have waited for the plugin"
    running.wait_for(lambda: "the plugin hangs" in running.log, "the hang to be noticed")
    assert not is_running(second)
    third = act(running)

    install(home, "unruly", (home / "plugins/unruly").read_text() + "# edited\n")
    running.wait_for(lambda: not is_running(third), "the edit to stop the plugin")
    starts = home / "requests.log"
    running.wait_for(lambda: starts.read_text().split().count("start") == 4, "the edited plugin to start")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_nothing_of_a_plugin_outlives_the_daemon(home, daemon, ending):
    running = daemon(home)
    processes = [act(running), act(running, "fork")]
    running.cli("send", "box.hurry", "how=hang", status=1)
    assert all(map(is_running, processes))
    getattr(running, ending)()
    eventually(lambda: not any(map(is_running, processes)), "the plugin and its child to end")


def test_the_plugin_in_the_docs_works(tmp_path, latch, daemon):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)[1]
    latch("plugin", "check", install(tmp_path / "porch", "bell", source))
    running = daemon(write(tmp_path / "porch/home.yaml", "devices: {door: {driver: bell}}").parent)
    running.cli("send", "door.ring")
    running.wait_for(lambda: "ding dong" in running.log, "the plugin's log")


def test_the_example_home_passes_its_checks_and_tests(latch):
    latch("check", ROOT / "examples/plugins", "--strict")
    latch("test", ROOT / "examples/plugins")


def test_a_plugin_keeps_a_name_that_a_later_release_gave_to_a_driver_of_its_own(latch, tmp_path):
    text = (ROOT / "Tests/Plugins/unruly.py").read_text()
    install(tmp_path / "home", "own", text.replace('"unruly"', '"homeassistant"'))
    write(tmp_path / "home/home.yaml", HOME.replace("unruly", "homeassistant"))
    latch("check", "home")


@pytest.mark.plain_build
def test_a_plugin_loads_while_the_clock_is_set_forward(home, latch, tmp_path):
    shim = tmp_path / "forward.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, write(tmp_path / "forward.c", SET_FORWARD)], check=True)
    latch("check", home, env={**os.environ, "LD_PRELOAD": str(shim)})
