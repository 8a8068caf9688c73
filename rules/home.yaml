# A starter home. Every device here is simulated or lives inside Latch, so nothing real is touched.
# To use a real one, give it its settings (`latch drivers hydroponics`) and remove `simulate`.

home:
  name: Starter home
  # timezone: Europe/Amsterdam        # the default is the system's
  # latitude: 52.37                   # for sunrise and sunset
  # longitude: 4.90

devices:
  tank:
    driver: hydroponics
    label: Herb tank
    simulate: true
    # Guards apply to every sender: rules, the dashboard and `latch send`.
    guards: {pump: {only_if: tank.water_ok, max_on: 2m}}
  desk: {driver: cc3200, label: Desk LED, simulate: true}
  music: {driver: mopidy, label: Music, simulate: true}
  spotify: {driver: spotify}
  lounge: {driver: chat, label: Lounge}
  house:
    driver: virtual
    label: House
    state: {night: {type: bool, initial: false}}
    events: {doorbell: {}}

rules:
  - name: Doorbell
    when: {event: doorbell, from: house}
    if: not house.night
    mode: restart
    then:
      - {send: set_led, to: desk, with: {led: blink}}
      - {send: say, to: lounge, with: {text: Someone is at the door.}}
      - wait: 30s
    finally: {send: set_led, to: desk, with: {led: off}}

  - name: Play links shared in the lounge
    when: {event: message, from: lounge}
    if: not house.night
    mode: queued
    then:
      - {send: convert, to: spotify, with: {text: "{{ event.text }}"}, as: link}
      - if: link.found
        then: {send: play, to: music, with: {uri: "{{ link.uri }}"}}

  - name: Dry soil
    while: tank.soil < 35 and tank.water_ok
    for: 10s
    until: tank.soil > 60 or not tank.water_ok
    if_unknown: end
    then:
      - {send: pump, to: tank, with: {on: true}}
      - {send: say, to: lounge, with: {text: "Watering: the soil is at {{ round(tank.soil) }}%."}}
    # This runs however the rule ends, even if Latch is killed and restarted meanwhile.
    finally: {send: pump, to: tank, with: {on: false}}

# `latch prove` tries to break these with every order and timing of events, and the daemon watches them.
promises:
  - name: The pump never runs dry
    never: is_on(tank.pump) and not default(tank.water_ok, false)
    longer_than: 2s
  - name: The pump can run
    possible: is_on(tank.pump)
  - name: The doorbell shows by day
    whenever: {event: doorbell, from: house}
    if: not house.night
    expect: desk.led == 'blink'
    within: 5s

tests:
  - name: The doorbell blinks for half a minute
    steps:
      - {event: doorbell, from: house}
      - expect:
          - {send: set_led, to: desk, with: {led: blink}}
          - {send: say, to: lounge}
      - wait: 30s
      - expect: {send: set_led, to: desk, with: {led: off}}

  - name: The doorbell is quiet at night
    steps:
      - {event: report, from: house, with: {night: true}}
      - {event: doorbell, from: house}
      - expect: []

  - name: A shared link plays
    steps:
      - event: message
        from: lounge
        with: {author: sam, text: "try https://open.spotify.com/track/4uLU6hMCjMI75M1A2tKUQC"}
      - expect:
          - {send: convert, to: spotify}
          - {send: play, to: music, with: {uri: "spotify:track:4uLU6hMCjMI75M1A2tKUQC"}}

  - name: Watering ends once the soil is wet, across a restart
    steps:
      - {event: reading, from: tank, with: {soil: 30, water_ok: true}}
      - wait: 10s
      - expect:
          - {send: pump, to: tank, with: {on: true}}
          - {send: say, to: lounge, with: {text: "Watering: the soil is at 30%."}}
      - {event: stop, from: latch}
      - {event: start, from: latch}
      - {event: reading, from: tank, with: {soil: 61}}
      - expect: {send: pump, to: tank, with: {on: false}}
