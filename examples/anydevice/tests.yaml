tests:
  - name: A press reaches the owner and the other board
    steps:
      - {event: pressed, from: lamp, with: {led: blink}}
      - expect:
          - {send: say, to: annas_phone, with: {text: Device Lamp is blinking}}
          - {send: set_led, to: porch, with: {led: blink}}
          - {send: say, to: brams_phone, with: {text: Device Porch is blinking}}

  - name: A command is reported once the board confirms it
    steps:
      - {event: offline, from: lamp}
      - {send: set_led, to: lamp, with: {led: on}}
      - wait: 5m
      - expect: []
      - {event: online, from: lamp}
      - expect:
          - {send: set_led, to: lamp}
          - {send: say, to: annas_phone, with: {text: Device Lamp is on}}

  - name: Only a long outage is reported, and only to the owner
    start: 2026-06-01 08:00
    steps:
      - {event: offline, from: lamp}
      - wait: 1h
      - expect: {send: say, to: annas_phone, with: {text: Device Lamp cannot be reached}, at: 2026-06-01 08:10}
      - {event: offline, from: porch}
      - wait: 9m
      - {event: online, from: porch}
      - wait: 1h
      - expect: []
      - {event: offline, from: porch}
      - wait: 10m
      - expect: {send: say, to: brams_phone}
