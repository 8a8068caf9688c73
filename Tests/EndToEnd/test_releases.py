"""Each release's home and data folder must open, whole, in every later version.

`LATCH_RECORD=1` records this version's, from the newest release's home. A fixture never changes afterwards.
"""

import json
import os
import shutil
import time

import pytest
from harness import run_latch
from releases import RELEASES, SAID_IN_THE_END, recorded, resume, said, start
from webclient import PASSWORD, Client

pytestmark = pytest.mark.plain_build


def test_this_version_has_a_fixture(daemon, tmp_path):
    folder = RELEASES[0].parent / run_latch("--version").stdout.split()[1]
    if os.environ.get("LATCH_RECORD"):
        home = start(daemon, RELEASES[-1], tmp_path, 0)
        token = Client.invited(home, "anna").ok("POST", "tokens", {"label": "phone"})["token"]
        for event in ["tank.reading soil=20 water_ok=true", "house.card id=0012", "house.card id=second"]:
            home.cli("emit", *event.split())
        for event in ["porch.state lux=10", "porch.state lux=30", "porch.state open=true", "porch.ring"]:
            home.cli("emit", *event.split())
        home.cli("emit", "tank.notification", "text=Change the water")
        home.api("POST", "rules/Parked/disable", {})
        home.api("POST", "scripts/later/run", {"note": "by script"})
        home.cli("send", "plug.power", "on=false", status=1)
        home.stop()
        # Killed, so that the fixture has changes after its snapshot, in a write-ahead log.
        home.start().cli("send", "house.set", "guests=3")
        # A reading alone goes to the file beside the database.
        home.cli("emit", "porch.state", "lux=50")
        home.kill()
        shutil.copytree(home.home, folder / "home", dirs_exist_ok=True)
        shutil.copytree(home.data, folder / "data", ignore=shutil.ignore_patterns("lock", "*-shm", "admin.token"))
        (folder / "recorded.json").write_text(json.dumps({"at": int(time.time()), "token": token}) + "\n")
    assert (folder / "data/latch.db").exists()


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_release_opens_and_finishes_what_it_started(daemon, release, tmp_path):
    run_latch("check", "--strict", release / "home")
    assert "1 passed" in run_latch("test", release / "home").stdout
    authority = (release / "data/cc3200/ca.pem").read_text()

    home = resume(daemon, release, tmp_path, 60)
    assert home.state("house") == {"guests": 3, "quiet_from": "22:30"}
    assert home.state("tank")["soil"] == 20 and home.device("valve")["guards"][0]["on_since"]
    assert home.device("plug")["waiting_messages"] == 1
    states = {rule["name"]: rule["state"] for rule in home.api("GET", "rules")["rules"]}
    assert states.items() >= {"Dry soil": "active", "Card": "running", "Parked": "disabled", "Daily": "idle"}.items()
    assert (tmp_path / "data/cc3200/ca.pem").read_text() == authority
    assert "fired: `tank.soil < dry` was true" in home.cli("why", "Dry soil").stdout
    assert "no difference" in home.cli("replay", home.home, "--since", "2000-01-01 00:00").stderr

    Client(home).ok("POST", "session", {"name": "anna", "password": PASSWORD})
    anna = Client(home, recorded(release)["token"])
    assert "Change the water" in json.dumps(anna.get("notifications"))
    assert '"mean": 20' in json.dumps(anna.get("devices/tank/history/soil?since=1h"))
    assert "hello 0012" in json.dumps(anna.get("devices/lounge/routes/history"))
    home.stop()

    later = resume(daemon, release, tmp_path, 7200)
    later.wait_for(lambda: said(later) == SAID_IN_THE_END, SAID_IN_THE_END)
    assert not later.device("valve")["guards"][0]["on_since"]


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)
def test_windows_holds_scenes_and_promises_carry_on(daemon, release, tmp_path):
    """The first release had none of these."""
    home = resume(daemon, release, tmp_path, 60)
    computed = {value["name"]: value["value"] for value in home.api("GET", "computed")["computed"]}
    assert computed == {"darkest": 10, "brightest": 50, "rings": 1}
    assert home.state("sign") == {"text": "coming"}
    assert home.api("GET", "status")["broken_promises"] == []
    home.stop()

    later = resume(daemon, release, tmp_path, 7200)
    later.wait_for(lambda: said(later, "hall") == {"left open"} and later.state("sign") == {"text": "welcome"})
    (broken,) = later.wait_for(lambda: later.api("GET", "status")["broken_promises"])
    assert broken["promise"] == "The porch is shut again"
