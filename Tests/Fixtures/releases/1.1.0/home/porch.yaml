devices:
  hall: {driver: chat}
  porch:
    driver: virtual
    state: {lux: number, open: {type: bool, initial: false}}
    events: {ring: {}}
  sign: {driver: virtual, state: {text: {type: text, initial: welcome}}}

computed:
  darkest: min_over(porch.lux, 1d)
  brightest: max_over(porch.lux, 1d)
  rings: count_over(porch.ring, 1d)

rules:
  - name: Left open
    when: {changed: porch.open, becomes: true, for: 1h}
    then: {send: say, to: hall, with: {text: left open}}

  - name: Answer the bell
    when: {event: ring, from: porch}
    mode: single
    then:
      - {save: sign, as: before}
      - {send: set, to: sign, with: {text: coming}}
      - wait: 1h
      - restore: before

promises:
  - name: The porch is shut again
    never: porch.open
    longer_than: 90m
