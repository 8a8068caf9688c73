"""Hiding secrets changes nothing that rules or replays read."""

import pytest
from harness import write

HOME = """
    drivers: {mqtt: {broker: "mqtt://127.0.0.1:%d"}, bridge: {broker: "mqtt://127.0.0.1:%d"}}
    devices:
      phone:
        {driver: mqtt, subscribe: phone, publish: phone/show, user: !secret user, password: !secret password,
         state: {place: [home, away]}, fields: {note: text}}
      lounge: {driver: virtual, events: {said: {text: text}}}
      out: {driver: bridge, topic: out, devices: [phone]}
    rules:
      - name: Arrived
        when: {changed: phone.place}
        if: phone.place == 'home'
        then: {send: publish, to: phone, with: {payload: welcome}}
      - name: Noted
        when: {event: message, from: phone}
        if: event.note == 'in the garden'
        then: {send: publish, to: phone, with: {payload: enjoy the garden}}
"""


@pytest.fixture
def home(daemon, broker, tmp_path):
    write(tmp_path / "home/secrets.yaml", "user: home\npassword: garden\n")
    return daemon(write(tmp_path / "home/home.yaml", HOME % (broker.port, broker.port)).parent)


def test_secrets_that_are_ordinary_words_do_not_change_a_replay(peer, home):
    peer.wait_until_heard("out/status", "online")
    for payload in ['{"place": "away"}', '{"place": "home"}', '{"note": "in the garden"}']:
        peer.publish("phone", payload)
    peer.wait_until_heard("phone/show", "enjoy the garden")
    peer.wait_for(lambda: any("in the [secret]" in event for event in peer.heard("out/phone/event/message")))
    peer.wait_until_heard("out/phone/state", '{"place":"home"}')
    assert not [line for line in peer.log.splitlines() if line.startswith("out/") and "garden" in line]

    assert "2 messages the same, no difference" in home.cli("replay", home.home).stderr
    assert home.state("phone")["place"] == "home"
    assert "the secret in phone.user is also a name or a choice" in home.log
    events = home.cli("events").stdout
    assert "in the [secret]" in events

    path = home.home / "home.yaml"
    path.write_text(path.read_text().replace("enjoy the", "weed the"))
    differences = home.cli("replay", home.home).stdout
    assert "weed the [secret]" in differences
    assert "garden" not in events + differences + home.cli("why", "Noted").stdout + home.log


def test_a_secret_after_a_zero_byte_is_hidden(home):
    home.api("POST", "devices/lounge/events/said", {"text": "a\0garden"})
    events = home.api("GET", "events?since=1h")["events"]
    assert [event["with"]["text"] for event in events if event["event"] == "said"] == ["a\0[secret]"]
