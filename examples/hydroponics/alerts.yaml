rules:
  - name: Too hot
    while: tank.temp > temp.hot
    until: tank.temp < temp.hot - temp.margin
    again_after: 6h
    then: {send: say, to: grower, with: {text: "Too hot: {{ tank.temp }} °C."}}
    finally: &recovered
      if: ended == 'done'
      then: {send: say, to: grower, with: {text: "The temperature is fine again: {{ tank.temp }} °C."}}

  - name: Too cold
    while: tank.temp < temp.cold
    until: tank.temp > temp.cold + temp.margin
    again_after: 6h
    then: {send: say, to: grower, with: {text: "Too cold: {{ tank.temp }} °C."}}
    finally: *recovered

  # A float switch has no margin, so time is its hysteresis.
  - name: Low water
    while: not tank.water_ok
    for: 1m
    linger: 5m
    again_after: 12h
    then: {send: say, to: grower, with: {text: The tank is low. Watering has stopped.}}
    finally:
      if: ended == 'done'
      then: {send: say, to: grower, with: {text: The tank is full again.}}

  - name: Silent tank
    while: not tank.online
    for: 5m
    linger: 5m
    then: {send: say, to: grower, with: {text: The tank is silent.}}
    finally:
      if: ended == 'done'
      then: {send: say, to: grower, with: {text: The tank reports again.}}

  - name: A command failed
    when: {event: failed, from: tank}
    cooldown: 1h
    per: event.message
    then: {send: say, to: grower, with: {text: "The {{ event.message }} was not switched: {{ event.reason }}"}}

  - name: Daily report
    when: {at: "18:00", catch_up: 4h}
    then:
      send: say
      to: grower
      with:
        text: "Today: {{ tank.temp }} °C, humidity {{ tank.humidity }}%, soil {{ tank.soil }}%, pH {{ tank.ph }}."
