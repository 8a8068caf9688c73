tests:
  - name: Anna's card greets her and starts her music, and then shuts the house down
    start: 2026-06-01 19:00
    steps:
      - {event: card, from: reader, with: {id: "0412"}}
      - expect:
          - {send: say, to: speaker, with: {text: Good evening Anna}}
          - {send: set, to: ceiling, with: {on: true}}
          - {send: set, to: corner, with: {on: true}}
          - {send: set_volume, to: music, with: {volume: 10}}
          - {send: play, to: music, with: {uri: "spotify:playlist:37i9dQZF1DX4sWSpwq3LiO", shuffle: true}}
          - {send: switch, to: radio, with: {socket: 1, position: on}}
          - {send: switch, to: radio, with: {socket: 2, position: on}}
          - {send: set, to: amplifier, with: {on: true}}
          - {send: switch, to: radio, with: {socket: 6, position: on}}
      - {event: message, from: tv, with: {on: true}}
      - wait: 1h
      - {event: card, from: reader, with: {id: "0412"}}
      - expect:
          - {send: say, to: speaker, with: {text: Goodbye Anna}}
          - {send: pause, to: music}
          - {send: set, to: ceiling, with: {on: false}}
          - {send: set, to: corner, with: {on: false}}
          - {send: set, to: reading_lamp, with: {on: false}}
          - {send: key, to: tv, with: {key: power_off}}
          - {send: switch, to: radio, with: {socket: 1, position: off}}
          - {send: switch, to: radio, with: {socket: 2, position: off}}
          - {send: switch, to: radio, with: {socket: 7, position: off}}

  - name: Bram also gets the strip, and no music
    steps:
      - {run: toggle, with: {user: bram}}
      - expect:
          - {send: set, to: ceiling}
          - {send: set, to: corner}
          - {send: set, to: strip}
          - {send: switch, to: radio}
          - {send: switch, to: radio}
          - {send: colour, to: led, with: {rgb: "255,50,0"}}

  - name: One lamp is enough for the house to be on, whoever presses the toggle
    steps:
      - {event: report, from: corner, with: {on: true}}
      - expect: {send: switch, to: radio}
      - {run: toggle, with: {user: carl}}
      - expect:
          - {send: pause, to: music}
          - {send: set, to: ceiling, with: {on: false}}
          - {send: set, to: corner, with: {on: false}}
          - {send: set, to: reading_lamp, with: {on: false}}
          - {send: switch, to: radio}
          - {send: switch, to: radio}
          - {send: switch, to: radio}

  - name: An unknown card does nothing
    steps:
      - {event: card, from: reader, with: {id: "412"}}
      - expect: []

  - name: The strip takes a colour, and is black when off
    steps:
      - {send: set, to: strip, with: {on: true, rgb: "0,0,255"}}
      - expect: [{send: set, to: strip}, {send: colour, to: led, with: {rgb: "0,0,255"}}]
      - {send: set, to: strip, with: {on: false}}
      - expect: [{send: set, to: strip}, {send: colour, to: led, with: {rgb: "0,0,0"}}]

  - name: Night mode keeps the toggle quiet until seven
    start: 2026-06-01 23:00
    steps:
      - {run: night_on}
      - expect: [{send: set, to: house}, {send: pause, to: music}]
      - {run: toggle, with: {user: anna}}
      - expect:
          - {send: set, to: ceiling}
          - {send: set, to: corner}
          - {send: switch, to: radio}
          - {send: switch, to: radio}
      - wait: 9h
      - expect: {send: set, to: house, with: {night: false}, at: 2026-06-02 07:00}

  - name: Coffee is one pulse in ten minutes
    start: 2026-06-01 08:00
    steps:
      - {run: coffee}
      - wait: 5m
      - {run: coffee}
      - wait: 10m
      - expect:
          - {send: set, to: house}
          - {send: set, to: coffee_socket}
          - {send: switch, to: radio, with: {socket: 4, position: off}, at: 2026-06-01 08:00:00}
          - {send: set, to: coffee_socket}
          - {send: switch, to: radio, with: {socket: 4, position: on}, at: 2026-06-01 08:00:03}
          - {send: set, to: house}
          - {send: set, to: house, with: {coffee_heated: false}, at: 2026-06-01 08:10:03}

  - name: The hall light is for the dark, and new motion extends it
    start: 2026-12-01 12:00
    steps:
      - {event: motion, from: hall}
      - wait: 8h
      - {event: motion, from: hall}
      - wait: 1m
      - {event: motion, from: hall}
      - wait: 5m
      - expect:
          - {send: set, to: hall_lamp, with: {on: true}, at: 2026-12-01 20:00}
          - {send: switch, to: radio}
          - {send: set, to: hall_lamp, with: {on: true}}
          - {send: switch, to: radio}
          - {send: set, to: hall_lamp, with: {on: false}, at: 2026-12-01 20:03}
          - {send: switch, to: radio, with: {socket: 5, position: off}}

  - name: The amplifier stays on from the TV to the music
    start: 2026-06-01 20:00
    steps:
      - {event: message, from: tv, with: {on: true}}
      - {event: message, from: tv, with: {on: false}}
      - wait: 20s
      - {event: playback_changed, from: music, with: {playback: playing}}
      - wait: 40s
      - {event: playback_changed, from: music, with: {playback: stopped}}
      - wait: 1m
      - expect:
          - {send: set, to: amplifier, with: {on: true}}
          - {send: switch, to: radio}
          - {send: set, to: amplifier, with: {on: false}, at: 2026-06-01 20:01:30}
          - {send: switch, to: radio}

  - name: Play on Sjtek, from the lounge and from the app
    steps:
      - event: message
        from: lounge
        with: {author: bram, text: "listen https://open.spotify.com/track/4uLU6hMCjMI75M1A2tKUQC?si=x"}
      - expect:
          - {send: convert, to: spotify}
          - {send: set_volume, to: music}
          - {send: play, to: music, with: {uri: "spotify:track:4uLU6hMCjMI75M1A2tKUQC", shuffle: false}}
          - {send: set, to: amplifier}
          - {send: switch, to: radio}
      - {run: start_music, with: {url: "https://open.spotify.com/album/1DFixLWuPkv3KT3TnV35m3"}}
      - expect:
          - {send: convert, to: spotify}
          - {send: set_volume, to: music}
          - {send: play, to: music, with: {uri: "spotify:album:1DFixLWuPkv3KT3TnV35m3"}}

  - name: The lounge suggests dinner, and knows when a thermometer is silent
    steps:
      - {event: message, from: lounge, with: {author: anna, text: "!dinner"}}
      - expect: [{send: say, to: lounge}, {send: say, to: speaker}]
      - {event: received, from: outside, with: {temp: 8.2}}
      - wait: 1h
      - {event: received, from: inside, with: {temp: 20.6}}
      - {event: message, from: lounge, with: {author: anna, text: "!temp"}}
      - expect: {send: say, to: lounge, with: {text: "Inside 21, outside unknown."}}
