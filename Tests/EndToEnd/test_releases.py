"""Each release's home and data folder must open, whole, in every later version.

`LATCH_RECORD=1` records this version's, from the newest release's home. A fixture never changes afterwards.
"""

import json
import os
import shutil
import time

import pytest
from harness import ROOT, faked_clock, free_port, json_lines, run_latch
from webclient import PASSWORD, Client

RELEASES = sorted((ROOT / "Tests/Fixtures/releases").iterdir())
pytestmark = pytest.mark.plain_build


def start(daemon, release, tmp_path, offset):
    """The home's addresses come from the environment. Nothing listens at the broker's."""
    (tmp_path / "clock").write_text(f"{offset:+.0f}")
    addresses = {"BROKER": f"mqtt://127.0.0.1:{free_port()}", "BOARDS": f"127.0.0.1:{free_port()}"}
    home = shutil.copytree(release / "home", tmp_path / "home", dirs_exist_ok=True)
    return daemon(home, data=tmp_path / "data", env=faked_clock(tmp_path / "clock") | addresses)


def said(home):
    lines = json_lines(home.cli("events", "--since", "2000-01-01 00:00", "--json").stdout)
    return [line["with"]["text"] for line in lines if line["event"] == "delivered"]


def test_this_version_has_a_fixture(daemon, tmp_path):
    folder = RELEASES[0].parent / run_latch("--version").stdout.split()[1]
    if os.environ.get("LATCH_RECORD"):
        home = start(daemon, RELEASES[-1], tmp_path, 0)
        token = Client.invited(home, "anna").ok("POST", "tokens", {"label": "phone"})["token"]
        for event in ["tank.reading soil=20 water_ok=true", "house.card id=0012", "house.card id=second"]:
            home.cli("emit", *event.split())
        home.cli("emit", "tank.notification", "text=Change the water")
        home.api("POST", "rules/Parked/disable", {})
        home.api("POST", "scripts/later/run", {"note": "by script"})
        home.cli("send", "plug.power", "on=false", status=1)
        home.stop()
        # Killed, so that the fixture has changes after its snapshot, in a write-ahead log.
        home.start().cli("send", "house.set", "guests=3")
        home.kill()
        shutil.copytree(home.home, folder / "home", dirs_exist_ok=True)
        shutil.copytree(home.data, folder / "data", ignore=shutil.ignore_patterns("lock", "*-shm", "admin.token"))
        (folder / "recorded.json").write_text(json.dumps({"at": int(time.time()), "token": token}) + "\n")
    assert (folder / "data/latch.db").exists()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_release_opens_and_finishes_what_it_started(daemon, release, tmp_path):
    recorded = json.loads((release / "recorded.json").read_text())
    run_latch("check", "--strict", release / "home")
    assert "1 passed" in run_latch("test", release / "home").stdout
    shutil.copytree(release / "data", tmp_path / "data")
    authority = (tmp_path / "data/cc3200/ca.pem").read_text()
    shutil.rmtree(tmp_path / "data/cc3200")

    home = start(daemon, release, tmp_path, recorded["at"] + 60 - time.time())
    assert home.state("house") == {"guests": 3, "quiet_from": "22:30"}
    assert home.state("tank")["soil"] == 20 and home.device("valve")["guards"][0]["on_since"]
    assert home.device("plug")["waiting_messages"] == 1
    states = {rule["name"]: rule["state"] for rule in home.api("GET", "rules")["rules"]}
    assert states == {"Dry soil": "active", "Card": "running", "Parked": "disabled", "Daily": "idle"}
    assert (tmp_path / "data/cc3200/ca.pem").read_text() == authority
    assert "fired: `tank.soil < dry` was true" in home.cli("why", "Dry soil").stdout
    assert "no difference" in home.cli("replay", home.home, "--since", "2000-01-01 00:00").stderr

    Client(home).ok("POST", "session", {"name": "anna", "password": PASSWORD})
    anna = Client(home, recorded["token"])
    assert "Change the water" in json.dumps(anna.get("notifications"))
    assert '"mean": 20' in json.dumps(anna.get("devices/tank/history/soil?since=1h"))
    assert "hello 0012" in json.dumps(anna.get("devices/lounge/routes/history"))
    home.stop()

    later = start(daemon, release, tmp_path, recorded["at"] + 7200 - time.time())
    expected = {"hello 0012", "0012 stopped", "hello second", "by script", "watered from 20: done"}
    later.wait_for(lambda: set(said(later)) == expected, expected)
    assert not later.device("valve")["guards"][0]["on_since"]
