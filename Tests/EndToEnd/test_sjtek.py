"""Sjtek Control's clients against the daemon: its accounts, guest networks, scripts and devices."""

import base64

from harness import free_port
from webclient import PASSWORD, Client, Socket, request

GUEST_NETWORK = "127.0.0.2"


def basic(name, password=PASSWORD):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()}


def test_the_app_works_the_house_with_a_latch_account(daemon):
    port, socket_port = free_port(), free_port()
    home = daemon(f"""
        home: {{guest_networks: [{GUEST_NETWORK}]}}
        devices:
          music: {{driver: mopidy, simulate: true, guests: true}}
          hall: {{driver: virtual, state: {{on: {{type: bool, initial: false}}, by: text}}}}
          app:
            driver: sjtek
            listen: 127.0.0.1:{port}
            websocket: 127.0.0.1:{socket_port}
            music: music
            lights: [hall]
            scripts: {{toggle: master}}
            users: {{anna: {{playlists: {{Calm: "spotify:playlist:37i9dQZF1DX4sWSpwq3LiO"}}}}}}
        scripts:
          master:
            params: {{user: text, voice: bool}}
            do: {{send: set, to: hall, with: {{on: "{{{{ not hall.on }}}}", by: "{{{{ user }}}}"}}}}
    """)
    Client.invited(home, "anna")

    def call(path, headers=None, method="POST", **options):
        return request(port, method, f"/api/{path}", headers=headers, **options)

    assert call("info").headers["WWW-Authenticate"].startswith("Basic ")
    assert call("toggle?user=anna", basic("anna", "not the password")).status == 401
    assert call("toggle?user=anna", source=GUEST_NETWORK).status == 401
    assert call("music/start?user=anna", source=GUEST_NETWORK).json["music"]["state"] == "STATUS_PLAYING"

    with Socket(socket_port, "/", basic("anna")) as pushes:
        assert call("toggle?user=Anna", basic("Anna")).json["lights"]["1"]
        assert home.state("hall") == {"on": True, "by": "anna"}
        assert next(info for info in pushes if info["lights"]["1"])["music"]["volume"] == 10
    assert not call("lights/toggle1off", basic("anna"), "GET").json["lights"]["1"]
    assert call("data", basic("anna")).json["playlists"]["anna"]["defaultPlaylist"] == "Calm"

    home.cli("user", "reset", "anna")
    assert call("info", basic("anna")).status == 401
