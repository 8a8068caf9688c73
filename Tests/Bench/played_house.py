"""The devices of the house workload, and Latch's home for them."""

from __future__ import annotations

import json
import socket
import time
from typing import Self

CONNECT, PUBLISH, SUBSCRIBE = 0x10, 0x30, 0x82
PATIENCE_SECONDS = 30


def latch_home(rooms: int, port: int) -> str:
    devices = {}
    rules = []
    for room in range(rooms):
        sensor, lamp = f"motion{room}", f"lamp{room}"
        devices[sensor] = {"driver": "mqtt", "preset": "zigbee2mqtt_sensor", "topic": sensor}
        devices[lamp] = {"driver": "mqtt", "preset": "tasmota_switch", "topic": lamp}
        rules.append(
            {
                "name": f"Room {room}",
                "while": f"{sensor}.occupancy",
                "if_unknown": "end",
                "then": {"send": "power", "to": lamp, "with": {"on": True}},
                "finally": {"send": "power", "to": lamp, "with": {"on": False}},
            }
        )
    return json.dumps({"drivers": {"mqtt": {"broker": f"mqtt://127.0.0.1:{port}"}}, "devices": devices, "rules": rules})


def prefixed(text: str) -> bytes:
    return len(text).to_bytes(2, "big") + text.encode()


class PlayedHouse:
    """Every sensor and plug, on one connection. It writes MQTT itself, since a client library would be what is timed."""

    REPORTS_PER_SWITCH = 2

    def __init__(self, port: int, rooms: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming = self.socket.makefile("rb")
        self.is_occupied = [False] * rooms
        self.is_lit = [False] * rooms
        self.next_room = 0
        self.reports = 0
        # Version 3.1.1, a clean session, no keep-alive and no id.
        self.write(CONNECT, prefixed("MQTT") + bytes([4, 2, 0, 0]) + prefixed(""))
        self.write(SUBSCRIBE, bytes([0, 1]) + prefixed("cmnd/+/POWER") + bytes([0]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.incoming.close()
        self.socket.close()

    def play(self, rooms_at_once: int, seconds: float) -> list[float]:
        """Someone enters or leaves so many rooms, again and again. Gives how long their lamps took each time."""
        lengths = []
        end = time.monotonic() + seconds
        while (start := time.monotonic()) < end:
            for _ in range(rooms_at_once):
                self.enter_or_leave(self.next_room)
                self.next_room = (self.next_room + 1) % len(self.is_lit)
            switched = 0
            while switched < rooms_at_once:
                switched += self.obey_command()
            lengths.append(time.monotonic() - start)
        return lengths

    def leave_all(self) -> None:
        """Returns when every lamp is off."""
        for room, is_occupied in enumerate(self.is_occupied):
            if is_occupied:
                self.enter_or_leave(room)
        while any(self.is_lit):
            self.obey_command()

    def enter_or_leave(self, room: int) -> None:
        """The first report changes only the light level."""
        self.report(room)
        self.is_occupied[room] = not self.is_occupied[room]
        self.report(room)

    def report(self, room: int) -> None:
        self.reports += 1
        fields = {
            "battery": 90,
            "illuminance": self.reports % 97,
            "linkquality": 120,
            "occupancy": self.is_occupied[room],
            "temperature": 20.5,
            "voltage": 3000,
        }
        self.publish(f"zigbee2mqtt/motion{room}", json.dumps(fields, separators=(",", ":")))

    def obey_command(self) -> bool:
        """Gives whether a lamp was switched. As in Tasmota, a command with no payload only asks."""
        topic, command = self.read_publication()
        lamp = topic.split("/")[1]
        room = int(lamp.removeprefix("lamp"))
        is_switched = command == ("OFF" if self.is_lit[room] else "ON")
        if is_switched:
            self.is_lit[room] = not self.is_lit[room]
            if self.is_lit[room] != self.is_occupied[room]:
                raise RuntimeError(f"{lamp} was switched against its sensor")
        self.publish(f"stat/{lamp}/POWER", "ON" if self.is_lit[room] else "OFF")
        return is_switched

    def publish(self, topic: str, payload: str) -> None:
        self.write(PUBLISH, prefixed(topic) + payload.encode())

    def write(self, kind: int, body: bytes) -> None:
        high, low = divmod(len(body), 128)
        length = [low | 128, high] if high else [low]
        self.socket.sendall(bytes([kind, *length]) + body)

    def read_publication(self) -> tuple[str, str]:
        """No packet that comes here is as long as 128 bytes."""
        while True:
            kind, length = self.incoming.read(2)
            body = self.incoming.read(length)
            if kind & 0xF0 == PUBLISH:
                topic_end = 2 + body[1]
                return body[2:topic_end].decode(), body[topic_end:].decode()
