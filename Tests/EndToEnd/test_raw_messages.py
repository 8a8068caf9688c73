"""A message that can reach past its device, or go round a guard, is for rules and admins only."""

import json

import pytest
from webclient import Client

GUEST_NETWORK = "127.0.0.2"
HOME = """
    home: {guest_networks: [%s]}
    drivers: {mqtt: {broker: "mqtt://127.0.0.1:%d"}, bridge: {broker: "mqtt://127.0.0.1:%d"}}
    devices:
      sign: {driver: mqtt, publish: sign/text, guests: true}
      heater:
        {driver: mqtt, preset: tasmota_switch, topic: heater, publish: cmnd/heater/POWER, guests: true,
         guards: {power: {max_on: 1m}}}
      site: {driver: http, url: "http://127.0.0.1:1/", simulate: true, guests: true}
      out: {driver: bridge, topic: out, devices: [sign, heater]}
    scripts:
      greet: {guests: true, do: {send: publish, to: sign, with: {topic: door/text, payload: hello}}}
"""


@pytest.fixture
def home(daemon, broker):
    return daemon(HOME % (GUEST_NETWORK, broker.port, broker.port))


def test_guests_and_members_may_not_address_a_message_or_go_round_a_guard(home, peer):
    for caller in [Client(home, source=GUEST_NETWORK), Client.invited(home, "max")]:
        for path, body in [
            ("sign/messages/publish", {"topic": "cmnd/heater/POWER", "payload": "ON"}),
            ("heater/messages/publish", {"payload": "ON"}),
            ("site/messages/request", {"path": "unlock"}),
            ("site/messages/request", {"query": {"relay": "2"}}),
        ]:
            reply = caller.call("POST", f"devices/{path}", body)
            assert (reply.status, reply.code) == (403, "forbidden"), path
        caller.ok("POST", "devices/sign/messages/publish", {"payload": "welcome"})
        caller.ok("POST", "scripts/greet/run")
    home.api("POST", "devices/sign/messages/publish", {"topic": "door/text", "payload": "admin"})
    peer.wait_until_heard("door/text", "admin")
    peer.catch_up()
    assert "ON" not in peer.heard("cmnd/heater/POWER")
    assert peer.heard("sign/text") == ["welcome", "welcome"]
    assert peer.heard("door/text") == ["hello", "hello", "admin"]


def test_nor_may_a_bridges_commands(peer, home):
    peer.wait_until_heard("out/status", "online")
    peer.publish("out/sign/set/publish", json.dumps({"topic": "cmnd/heater/POWER", "payload": "ON"}))
    peer.publish("out/heater/set/publish", json.dumps({"payload": "ON"}))
    peer.wait_for(lambda: peer.log.count("only rules and admins") == 2, "both to be refused")
    peer.publish("out/sign/set/publish", json.dumps({"payload": "welcome"}))
    peer.wait_until_heard("sign/text", "welcome")
    assert "ON" not in peer.heard("cmnd/heater/POWER")
