"""The routes behind a chart's bands and a device's timeline."""

import json

import pytest
from webclient import Client

HOME = """\
    home: {timezone: Asia/Tokyo}
    devices:
      lamp:
        driver: virtual
        state: {power: bool, level: number}
        messages: {show: {text: text}}
        guests: true
      hall: {driver: virtual, state: {motion: {type: bool, initial: false}}}
      diary: {driver: virtual, state: {mood: {type: text, initial: calm}}, owner: ada}
      pump:
        driver: virtual
        messages: {power: {"on": bool}}
        guards: {power: {only_if: diary.mood == 'thirsty'}}
    computed: {lit: lamp.power, glad: diary.mood == 'elated'}
    scripts:
      tryst: {owner: ada, do: {send: set, to: lamp, with: {level: 3}}}
    rules:
      - {name: Hall light, when: {changed: hall.motion}, then: {send: set, to: lamp, with: {power: true}}}
      - name: Celebrate the secret
        when: {changed: diary.mood}
        then: {send: show, to: lamp, with: {text: "{{ diary.mood }}"}}
"""


@pytest.fixture
def home(daemon):
    return daemon(HOME)


def test_spans_follow_a_bool_end_in_an_outage_and_outlive_a_restart(home):
    admin = Client.root(home)

    def spans(route):
        return admin.get(route)["spans"]

    def become(event, fields, values):
        admin.ok("POST", f"devices/lamp/events/{event}", fields)
        home.wait_for(lambda: [span["value"] for span in spans("devices/lamp/spans/power")] == values)

    become("report", {"power": True}, [True])
    become("report", {"power": False}, [True, False])
    assert [span["value"] for span in spans("computed/lit/spans")] == [True, False]
    admin.ok("POST", "devices/lamp/events/offline", {})
    home.wait_for(lambda: (reply := admin.get("devices/lamp/spans/power"))["spans"][-1]["until"] != reply["until"])
    before = spans("devices/lamp/spans/power")
    assert before[0]["until"] == before[1]["since"]
    home.stop()
    home.start()
    assert spans("devices/lamp/spans/power")[:2] == before
    assert spans("devices/lamp/spans/power?since=3h&until=2h") == []
    assert admin.call("GET", "devices/lamp/spans/level").status == 404
    assert admin.call("GET", "devices/lamp/spans/power?since=1h&until=2h").status == 400


def test_a_timeline_tells_each_caller_only_what_they_may_know(home):
    admin = Client.invited(home, "ada", "admin")
    member = Client.invited(home, "max")
    guest = Client.invited(home, "gus", "guest")

    def entries(client, device="lamp"):
        return client.get(f"devices/{device}/timeline")["entries"]

    def story(client):
        return [(entry["by_kind"], entry["by"], entry["arguments"]) for entry in reversed(entries(client))]

    deeds = [
        (member, "devices/lamp/messages/set", {"level": 1}),
        (admin, "devices/hall/events/report", {"motion": True}),
        (admin, "devices/diary/events/report", {"mood": "elated"}),
        (admin, "scripts/tryst/run", {}),
    ]
    for count, (client, route, body) in enumerate(deeds, 1):
        client.ok("POST", route, body)
        home.wait_for(lambda count=count: [entry["outcome"] for entry in entries(admin)] == ["sent"] * count)
    assert member.call("POST", "devices/pump/messages/power", {"on": True}).code == "refused"

    assert story(admin) == [
        ("person", "max", {"level": 1}),
        ("rule", "Hall light", {"power": True}),
        ("rule", "Celebrate the secret", {"text": "elated"}),
        ("script", "tryst", {"level": 3}),
    ]
    assert "hall.motion" in entries(admin)[2]["why"]
    assert "elated" in entries(admin, "pump")[0]["detail"]
    assert admin.get("devices/lamp/timeline?limit=1") == {"timezone": "Asia/Tokyo", "entries": entries(admin)[:1]}

    assert [by for _, by, _ in story(member)] == ["max", "Hall light", None, None]
    assert [by for _, by, _ in story(guest)] == [None] * 4
    assert [entry["outcome"] for entry in entries(member, "pump")] == ["failed"]
    told = json.dumps([entries(member), entries(member, "pump"), entries(guest)])
    assert [word for word in ["diary", "mood", "elated", "thirsty", "secret", "tryst"] if word in told] == []
    assert member.call("GET", "computed/glad/spans").status == 404


def test_a_timeline_does_not_name_a_rule_that_saves_or_restores_a_private_device(daemon):
    home = daemon("""\
        devices:
          lamp: {driver: virtual, state: {power: bool}}
          hall: {driver: virtual, state: {motion: {type: bool, initial: false}}}
          diary: {driver: virtual, state: {mood: text}, owner: ada}
        rules:
          - name: Keep the diary
            when: {changed: hall.motion}
            then: [{save: diary, as: before}, {send: set, to: lamp, with: {power: true}}]
          - name: Put the diary back
            when: {changed: hall.motion}
            then: [{restore: before}, {send: set, to: lamp, with: {power: false}}]
        """)
    admin = Client.root(home)
    member = Client.invited(home, "max")

    def senders(client):
        return [entry["by"] for entry in client.get("devices/lamp/timeline")["entries"]]

    admin.ok("POST", "devices/hall/events/report", {"motion": True})
    home.wait_for(lambda: set(senders(admin)) == {"Keep the diary", "Put the diary back"})
    assert senders(member) == [None, None]
