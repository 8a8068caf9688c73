# The tank goes stale after ten silent minutes, so the longer tests keep it reporting.
x-dry: &dry {event: reading, from: tank, with: {soil: 20, water_ok: true}}
x-night: &night 2026-06-01 02:00

tests:
  - name: The light follows the clock, even when the power was out at six
    start: 2026-06-01 05:58
    steps:
      - {event: stop, from: latch}
      - wait: 5m
      - {event: start, from: latch}
      - expect: {send: lamp, to: tank, with: {on: true}, at: 2026-06-01 06:03}

  - name: The light goes off at ten
    start: 2026-06-01 21:55
    steps:
      - wait: 5m
      - expect:
          - {send: lamp, to: tank, with: {on: true}}
          - {send: lamp, to: tank, with: {on: false}, at: 2026-06-01 22:00}

  - name: Dry soil is watered in pulses until it is wet
    start: *night
    steps:
      - *dry
      - wait: 8m
      - *dry
      - wait: 8m
      - {event: reading, from: tank, with: {soil: 50, water_ok: true}}
      - wait: 8m
      - {event: reading, from: tank, with: {soil: 61, water_ok: true}}
      - expect:
          - {send: pump, to: tank, with: {on: true}, at: 2026-06-01 02:05}
          - {send: pump, to: tank, with: {on: false}, at: 2026-06-01 02:06}
          - {send: pump, to: tank, with: {on: true}, at: 2026-06-01 02:21}
          - {send: pump, to: tank, with: {on: false}, at: 2026-06-01 02:22}
          - {send: pump, to: tank, with: {on: false}, at: 2026-06-01 02:24}

  - name: An empty tank stops the pump at once, and a sloshing float is one alert
    start: *night
    steps:
      - *dry
      - wait: 5m10s
      - expect: {send: pump, to: tank, with: {on: true}}
      - &low {event: reading, from: tank, with: {soil: 40, water_ok: false}}
      # One is the guard's, and one the rule's.
      - expect:
          - {send: pump, to: tank, with: {on: false}}
          - {send: pump, to: tank, with: {on: false}}
      - wait: 2m
      - {event: reading, from: tank, with: {water_ok: true}}
      - *low
      - wait: 2m
      - {event: reading, from: tank, with: {water_ok: true}}
      - wait: 5m
      - expect:
          - {send: say, to: grower, with: {text: The tank is low. Watering has stopped.}}
          - {send: say, to: grower, with: {text: The tank is full again.}}

  - name: The guard also holds a pump that is started by hand
    start: *night
    steps:
      - {event: reading, from: tank, with: {water_ok: true}}
      - &start {send: pump, to: tank, with: {on: true}}
      - wait: 3m
      - *start
      - expect:
          - {send: pump, to: tank, with: {on: true}}
          - {send: pump, to: tank, with: {on: false}, at: 2026-06-01 02:02}
          - {send: say, to: grower}

  - name: A temperature that hovers at a limit is one alert
    start: *night
    steps:
      - {event: reading, from: tank, with: {temp: 30.5}}
      - {event: reading, from: tank, with: {temp: 29.5}}
      - {event: reading, from: tank, with: {temp: 31}}
      - {event: reading, from: tank, with: {temp: 27}}
      - {event: reading, from: tank, with: {temp: 11}}
      - {event: reading, from: tank, with: {temp: 13}}
      - expect:
          - {send: say, to: grower, with: {text: "Too hot: 30.5 °C."}}
          - {send: say, to: grower, with: {text: "The temperature is fine again: 27 °C."}}
          - {send: say, to: grower, with: {text: "Too cold: 11 °C."}}

  - name: Silence is reported, and the light is restored afterwards
    start: *night
    steps:
      - wait: 1h
      - expect: {send: say, to: grower, with: {text: The tank is silent.}, at: 2026-06-01 02:15}
      - {event: reading, from: tank, with: {temp: 20}}
      - wait: 5m
      - expect:
          - {send: lamp, to: tank, with: {on: false}}
          - {send: say, to: grower, with: {text: The tank reports again.}}

  - name: The daily report
    start: 2026-06-01 17:55
    steps:
      - {event: reading, from: tank, with: {temp: 22.5, humidity: 58, soil: 41, ph: 5.9}}
      - wait: 5m
      - expect:
          - {send: lamp, to: tank}
          - {send: say, to: grower, with: {text: "Today: 22.5 °C, humidity 58%, soil 41%, pH 5.9."}}
