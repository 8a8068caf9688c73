rules:
  - name: Grow light
    while: between(06:00, 22:00)
    then: {send: lamp, to: tank, with: {on: true}}
    finally: {send: lamp, to: tank, with: {on: false}}

  # A controller that has been away may have lost power, or missed a message that has since expired.
  - name: Restore the light
    when: {event: online, from: tank}
    then: {send: lamp, to: tank, with: {on: "{{ between(06:00, 22:00) }}"}}

  - name: Water dry soil
    while: tank.soil < soil.dry and tank.water_ok
    for: 5m
    until: tank.soil > soil.wet or not tank.water_ok
    if_unknown: end
    again_after: 12h
    then:
      - repeat: 6
        do:
          - {send: pump, to: tank, with: {on: true}}
          - wait: 1m
          - {send: pump, to: tank, with: {on: false}}
          - wait: 15m
      - {send: say, to: grower, with: {text: "The soil is at {{ tank.soil }}% after six waterings. Check the pump."}}
    finally: {send: pump, to: tank, with: {on: false}}
