"""One home on real servers: IRC, Mopidy, an MQTT broker, and the board double over TLS."""

import json
import re
import shlex
import subprocess
import urllib.request

from board import Board
from harness import free_port, json_lines, write
from peers import IRCPerson

IDENTITY = {"installation": "11111111-2222-3333-4444-555555555555", "token": "r:secret"}
SENT = re.compile(r"^\S+ \S+ (.+?): sent (\w+)\.(\w+)(.*?)(?:, answered .*)?$", re.MULTILINE)
HOME = """
devices:
  lounge: {driver: chat, service: irc, url: "irc://127.0.0.1:%(irc)d", channel: "#lounge", pace: 10ms}
  spotify: {driver: spotify, follow_short_links: false}
  music: {driver: mopidy, url: "http://127.0.0.1:%(mopidy)d", start_timeout: 1m}
  tank: {driver: hydroponics, broker: "mqtt://127.0.0.1:%(broker)d", topic: garden/tank}
  desk: {driver: cc3200, listen: "127.0.0.1:%(board)d", installation: %(installation)s, token: "%(token)s"}
rules:
  - name: Play links
    when: {event: message, from: lounge}
    then:
      - {send: convert, to: spotify, with: {text: "{{ event.text }}"}, as: link}
      - if: link.found
        then: {send: play, to: music, with: {uri: "{{ link.uri }}"}}
  - name: Announce the title
    when: {event: track_started, from: music}
    then: {send: say, to: lounge, with: {text: "Now playing {{ event.title }}"}}
  - name: Blink for dry soil
    when: {event: reading, from: tank, where: event.soil < 35}
    then: {send: set_led, to: desk, with: {led: blink}}
  - name: Pause on a press
    when: {event: pressed, from: desk}
    then: {send: pause, to: music}
"""


def ask_mopidy(port, method):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": f"core.playback.{method}"}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/mopidy/rpc", body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
        return json.load(reply)["result"]


def test_a_whole_home_works_recovers_and_agrees_with_its_dry_run(server, daemon, latch, tmp_path):
    mopidy, irc, broker, port = server("mopidy"), server("ngircd"), server("mosquitto"), free_port()
    home = daemon(HOME % ({"irc": irc.port, "mopidy": mopidy.port, "broker": broker.port, "board": port} | IDENTITY))
    authority = home.data / "cc3200/ca.pem"
    home.wait_for(lambda: "not connected" in home.cli("status").stdout, "the board's port to open")
    board = Board(port, str(authority), **IDENTITY)
    board.boot()

    def wait_until(device, online):
        home.wait_for(lambda: home.device(device)["online"] is online, f"{device} to have online = {online}", 60)

    def confirmations():
        return [event for event in json_lines(home.cli("events", "--json").stdout) if event["event"] == "confirmed"]

    def use_everything(number):
        for device in ("lounge", "music", "tank", "desk"):
            wait_until(device, True)
        track = f"{number + 1}dgBOCR3xefU4U6vqDOQAe"
        person = IRCPerson(irc, f"ada{number}", "#lounge")
        person.say(f"hear this: https://open.spotify.com/intl-de/track/{track}?si=x!")
        assert home.wait_for(person.heard, "the announcement", 60) == [f"Now playing Song {track[:4]}"]
        person.kill()
        assert ask_mopidy(mopidy.port, "get_current_track")["uri"] == f"spotify:track:{track}"
        assert ask_mopidy(mopidy.port, "get_state") == "playing"

        publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "garden/tank"]
        subprocess.run([*publish, "-m", '{"Soil": 12}'], check=True)
        home.wait_for(lambda: len(confirmations()) == number + 1, "the board's confirmation")
        assert board.led == "blink"
        assert "blink" in next(line for line in home.cli("status").stdout.splitlines() if "desk" in line)

        board.press()
        home.wait_for(lambda: ask_mopidy(mopidy.port, "get_state") == "paused", "the music to pause")
        home.wait_for(lambda: home.state("music")["playback"] == "paused", "Latch to hear of the pause")

    use_everything(0)
    outages = [("lounge", irc.kill, irc.start), ("music", mopidy.kill, mopidy.start)]
    outages += [("tank", broker.kill, broker.start), ("desk", board.power_off, board.boot)]
    for number, (device, kill, restart) in enumerate(outages, 1):
        kill()
        wait_until(device, False)
        restart()
        use_everything(number)
    assert board.faults == []

    home.wait_for(lambda: len(SENT.findall(home.log)) == 25, "five messages in each of the five rounds")
    events = write(tmp_path / "events.jsonl", home.cli("events", "--json").stdout)
    lines = json_lines(latch("dry-run", home.home, "--events", events, "--json").stdout)
    predicted = [(line["rule"], line["to"], line["send"], line["with"]) for line in lines if "send" in line]
    sent = [(*names, dict(word.split("=", 1) for word in shlex.split(rest))) for *names, rest in SENT.findall(home.log)]
    # Only each device's own messages have an order.
    assert sorted(predicted, key=lambda message: message[1]) == sorted(sent, key=lambda message: message[1])
