home: {name: Fixture, timezone: Europe/Amsterdam, latitude: 52.37, longitude: 4.90}

devices:
  tank: {driver: hydroponics, token: only-for-tests}
  plug: {driver: mqtt, broker: !env BROKER, preset: tasmota_switch, topic: plug}
  desk: {driver: cc3200, listen: !env BOARDS}
  lounge: {driver: chat}
  house:
    driver: virtual
    state: {guests: {type: integer, initial: 0}, quiet_from: {type: time, initial: "22:30"}}
    events: {card: {id: text}}
  valve:
    driver: virtual
    messages: {flow: {on: bool}}
    guards: {flow: {only_if: tank.water_ok, max_on: 5m, max_per_day: 1h}}

groups: {rooms: [lounge]}
values: {dry: 35}

scripts:
  later:
    params: {note: text}
    do: [{wait: 1h}, {send: say, to: rooms, with: {text: "{{ note }}"}}]

rules:
  - name: Dry soil
    while: tank.soil < dry
    if_unknown: end
    then:
      - let: {first: tank.soil}
      - {send: flow, to: valve, with: {on: true}}
    finally:
      - {send: flow, to: valve, with: {on: false}}
      - if: known(first) and matches(ended, '^d')
        then: {send: say, to: lounge, with: {text: "watered from {{ round(first) }}: {{ ended }}"}}

  - name: Card
    when: {event: card, from: house}
    mode: queued
    then:
      - {send: say, to: lounge, with: {text: "hello {{ event.id }}"}}
      - repeat: 2
        do: {wait_for: {event: message, from: lounge}, timeout: 1h}
    finally: {send: say, to: lounge, with: {text: "{{ event.id }} {{ ended }}"}}

  - name: Parked
    when: {changed: house.guests}
    then: {send: say, to: lounge, with: {text: never}}

  - name: Daily
    when: [{at: sunset - 15m}, {every: 60h}]
    if: house.guests > 10
    cooldown: 1h
    then: {send: set_led, to: desk, with: {led: blink}}

tests:
  - name: A card is greeted
    steps:
      - {event: card, from: house, with: {id: "007"}}
      - expect: {send: say, to: lounge, with: {text: hello 007}}
