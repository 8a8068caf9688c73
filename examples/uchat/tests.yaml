tests:
  - name: A broadcast reaches each channel once
    steps:
      - {event: message, from: staff, with: {author: anna, text: "!all Dinner is ready"}}
      - expect:
          - {send: say, to: general, with: {text: "anna to all: Dinner is ready"}}
          - {send: say, to: kitchen}
          - {send: say, to: staff}
          - {send: say, to: irc}
      - {event: message, from: kitchen, with: {author: cas, text: "!all Me too"}}
      - expect: []

  - name: The bridge carries both ways and does not loop
    steps:
      - {event: message, from: general, with: {author: anna, text: hello}}
      - {event: message, from: irc, with: {author: dirk, text: hi}}
      - wait: 1m
      - expect:
          - {send: say, to: irc, with: {text: <anna> hello}}
          - {send: say, to: general, with: {text: <dirk> hi}}

  - name: The bridge catches up after an outage
    steps:
      - {event: offline, from: irc}
      - {event: message, from: general, with: {author: anna, text: first}}
      - {event: message, from: general, with: {author: anna, text: second}}
      - wait: 1h
      - {event: online, from: irc}
      - expect:
          - {send: say, to: irc, with: {text: <anna> first}}
          - {send: say, to: irc, with: {text: <anna> second}}

  - name: The bot answers where it was asked
    steps:
      - {event: message, from: kitchen, with: {author: cas, text: "!volume 20"}}
      - expect:
          - {send: set_volume, to: music, with: {volume: 20}}
          - {send: say, to: kitchen, with: {text: The volume is 20.}}
      - {event: message, from: staff, with: {author: anna, text: "!volume loud"}}
      - {event: message, from: staff, with: {author: anna, text: "!volume 500"}}
      - expect:
          - &usage {send: say, to: staff, with: {text: Write !volume and a number from 0 to 100.}}
          - *usage
