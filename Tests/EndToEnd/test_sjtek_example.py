"""The example house behind the real daemon, as the Sjtek app sees it. Only its hardware is simulated."""

import json
import shutil
import urllib.request

from harness import ROOT, free_port


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_the_app_reaches_the_rules(daemon, tmp_path):
    home, port = shutil.copytree(ROOT / "examples/sjtek", tmp_path / "sjtek"), free_port()
    edit(home / "home.yaml", "0.0.0.0:8000", f"127.0.0.1:{port}")
    edit(home / "home.yaml", "    websocket: 0.0.0.0:8001\n", "")
    edit(home / "home.yaml", "# guest_networks: [192.168.1.0/24]", "guest_networks: [127.0.0.1]")
    simulated = "".join(f"{name}: {{simulate: true}}\n  " for name in ["http", "mopidy", "spotify"])
    edit(home / "devices.yaml", "mqtt: {broker", simulated + "mqtt: {simulate: true, broker")
    house = daemon(home)

    def app(path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/api/{path}", timeout=60
        ) as reply:
            return json.load(reply)

    assert app("data")["users"]["anna"]["playlistSet"]["defaultPlaylist"] == "Calm"
    assert app("toggle?user=Bram&voice")["lights"].items() >= {"1": True, "2": True, "3": True, "4": False}.items()
    assert app("lights/toggle3off")["lights"]["3"] is False
    app("lights/toggle3on?rgb=0,0,255")
    assert house.state("strip")["rgb"] == "0,0,255"
    assert app("coffee/start")["coffee"]["heated"] is True

    app("music/start?url=https://open.spotify.com/track/4uLU6hMCjMI75M1A2tKUQC")
    house.wait_for(lambda: house.state("music")["uri"] == "spotify:track:4uLU6hMCjMI75M1A2tKUQC", "the track")
    house.wait_for(lambda: house.state("amplifier")["on"], "the amplifier")
