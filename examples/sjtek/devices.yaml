drivers:
  mqtt: {broker: "mqtt://localhost:1883"}

x-socket: &socket
  driver: virtual
  guests: true
  state: {on: {type: bool, initial: false}}

devices:
  house:
    driver: virtual
    label: House
    guests: true
    state:
      night: {type: bool, initial: false}
      coffee_heated: {type: bool, initial: false}

  # Radio sockets give no feedback. Latch holds their state, and lights.yaml passes each change on.
  ceiling: {<<: *socket, label: Ceiling}
  corner: {<<: *socket, label: Corner}
  reading_lamp: {<<: *socket, label: Reading lamp}
  hall_lamp: {<<: *socket, label: Hall}
  coffee_socket: {<<: *socket, label: Coffee socket}
  amplifier: {<<: *socket, label: Amplifier}
  strip:
    <<: *socket
    label: LED strip
    state: {on: {type: bool, initial: false}, rgb: {type: text, initial: "255,50,0"}}

  radio:
    driver: http
    url: http://radio.home.arpa
    shared: false
    messages:
      switch:
        arguments: {socket: integer, position: ["on", "off"]}
        method: GET
        url: /cgi-bin/switch-{{ socket }}-{{ position }}
        repeatable: true
  led:
    driver: http
    url: http://led.home.arpa:8000
    shared: false
    messages:
      colour: {arguments: {rgb: text}, method: GET, url: "/led?rgb={{ rgb }}", repeatable: true}

  inside:
    driver: http
    guests: true
    poll: http://radio.home.arpa/cgi-bin/temp
    every: 15m
    stale_after: 50m
    state: {temp: {type: number, unit: °C}}
  outside:
    driver: http
    guests: true
    poll: https://api.open-meteo.com/v1/forecast?latitude=51.44&longitude=5.48&current=temperature_2m,relative_humidity_2m
    every: 15m
    stale_after: 50m
    state:
      temp: {type: number, unit: °C, path: current.temperature_2m}
      humidity: {type: number, unit: "%", path: current.relative_humidity_2m}

  hall:
    driver: mqtt
    events: {motion: {topic: sjtek/hall/motion}}
  reader:
    driver: mqtt
    shared: false
    events: {card: {topic: sjtek/reader, fields: {id: text}}}
  tv:
    driver: mqtt
    subscribe: sjtek/tv/on
    state: {on: bool}
    messages:
      key:
        arguments: {key: {choices: [power_off, softer, louder], values: {1: power_off, 24: softer, 25: louder}}}
        topic: sjtek/tv/key
        payload: "{{ key }}"
  speaker:
    driver: mqtt
    messages:
      say: {arguments: {text: text}, topic: sjtek/say, payload: "{{ text }}"}

  music: {driver: mopidy, url: "http://localhost:6680", guests: true}
  spotify: {driver: spotify}
  lounge: {driver: chat, label: Lounge}

groups:
  shared_lamps: [ceiling, corner]
  sockets: [shared_lamps, coffee_socket, hall_lamp, amplifier, reading_lamp]

values:
  socket_numbers: {ceiling: 1, corner: 2, coffee_socket: 4, hall_lamp: 5, amplifier: 6, reading_lamp: 7}
