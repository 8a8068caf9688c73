"""The homes and data folders that each release has left in Tests/Fixtures/releases."""

import json
import shutil
import time

from harness import ROOT, faked_clock, free_port, json_lines

RELEASES = sorted((ROOT / "Tests/Fixtures/releases").iterdir())
# What the runs that are under way in every release's data say by the time they end.
SAID_IN_THE_END = {"hello 0012", "0012 stopped", "hello second", "by script", "watered from 20: done"}


def recorded(release):
    return json.loads((release / "recorded.json").read_text())


def start(daemon, release, folder, offset, **options):
    """The home's addresses come from the environment. Nothing listens at the broker's."""
    (folder / "clock").write_text(f"{offset:+.0f}")
    addresses = {"BROKER": f"mqtt://127.0.0.1:{free_port()}", "BOARDS": f"127.0.0.1:{free_port()}"}
    home = shutil.copytree(release / "home", folder / "home", dirs_exist_ok=True)
    return daemon(home, data=folder / "data", env=faked_clock(folder / "clock") | addresses, **options)


def resume(daemon, release, folder, seconds_later, **options):
    """Starts on the release's data, or on what an earlier call has made of it."""
    if not (folder / "data").exists():
        shutil.copytree(release / "data", folder / "data", ignore=shutil.ignore_patterns("cc3200"))
    return start(daemon, release, folder, recorded(release)["at"] + seconds_later - time.time(), **options)


def said(home, channel="lounge"):
    lines = json_lines(home.cli("events", "--since", "2000-01-01 00:00", "--json").stdout)
    return {line["with"]["text"] for line in lines if line["event"] == "delivered" and line["from"] == channel}
