rules:
  - name: Switch a radio socket
    when: {event: report, from: sockets}
    then:
      send: switch
      to: radio
      with: {socket: "{{ socket_numbers[event.from] }}", position: "{{ 'on' if event.on else 'off' }}"}

  - name: Colour the strip
    when: {event: report, from: strip}
    then: {send: colour, to: led, with: {rgb: "{{ strip.rgb if strip.on else '0,0,0' }}"}}

  - name: Hall light at night
    when: {event: motion, from: hall}
    if: between(sunset, sunrise)
    mode: restart
    then:
      - {send: set, to: hall_lamp, with: {on: true}}
      - wait: 2m
    finally: {send: set, to: hall_lamp, with: {on: false}}
