- alias: State conditions
  triggers: &asked {trigger: event, event_type: ask}
  actions:
    - if: {condition: state, entity_id: [switch.a, switch.b], state: "on"}
      then: {action: test.both}
      else: {action: test.not_both}
    - if: {condition: state, entity_id: [switch.a, switch.b], state: ["on", unknown], match: any}
      then: {action: test.either}
    - if: {condition: state, entity_id: switch.a, state: "on", for: {minutes: 3}}
      then: {action: test.lasted}
    - if: {condition: state, entity_id: climate.den, attribute: preset, state: [eco, 3]}
      then: {action: test.attribute}
      else: {action: test.no_attribute}
- alias: Numeric conditions
  triggers: *asked
  actions:
    - choose:
        - conditions: {condition: numeric_state, entity_id: sensor.heat, above: 18, below: 21}
          sequence: {action: test.mild}
        - conditions: {condition: numeric_state, entity_id: climate.den, attribute: target, above: 20}
          sequence: {action: test.heating}
      default: {action: test.otherwise}
    - {if: {condition: numeric_state, entity_id: sensor.heat, above: input_number.least}, then: {action: test.above_the_least}}
- alias: And, or and not around errors
  triggers: *asked
  actions:
    - if:
        - not:
            - {condition: state, entity_id: switch.a, state: "on"}
            - {condition: numeric_state, entity_id: sensor.heat, above: 20}
            - {condition: state, entity_id: switch.b, state: "on", enabled: false}
      then: {action: test.neither}
      else: {action: test.some}
    - if:
        - condition: or
          conditions:
            - "{{ states('sensor.heat') | float > 20 }}"
            - and:
                - {condition: state, entity_id: switch.b, state: "off"}
                - condition: not
                  conditions: {or: ["{{ states('sensor.damp') | int > 50 or is_state('switch.a', 'on') }}"]}
      then: {action: test.nested}
    - condition: "{{ states('sensor.damp') | int > 50 or is_state('switch.a', 'on') }}"
    - action: test.passed
- alias: Time conditions
  triggers: {trigger: time_pattern, minutes: /30}
  actions:
    - {if: {condition: time, after: "22:00", before: "06:30"}, then: {action: test.night}}
    - {if: {condition: time, after: "12:00", weekday: [sat]}, then: {action: test.saturday}}
    - {if: {condition: time, before: "01:00"}, then: {action: test.early}}
    - {if: {condition: time, after: "05:00", before: "05:00", weekday: sun}, then: {action: test.all_day}}
    - {if: {condition: time, after: input_datetime.wake, before: "23:00"}, then: {action: test.awake}}
- alias: Sun conditions
  triggers: {trigger: time_pattern, minutes: 10}
  actions:
    - {if: {condition: sun, after: sunset}, then: {action: test.evening}}
    - {if: {condition: sun, before: sunrise, before_offset: "01:00"}, then: {action: test.morning}}
    - {if: {condition: sun, after: sunset, after_offset: -3600, before: sunrise}, then: {action: test.night}}
    - {if: {not: {condition: sun, after: sunrise, before: sunset}}, then: {action: test.not_day}}
- alias: Device conditions and actions
  triggers: *asked
  conditions:
    - or:
        - {condition: device, device_id: a, domain: binary_sensor, entity_id: binary_sensor.pir, type: is_not_occupied}
        - {condition: device, device_id: a, domain: sensor, entity_id: sensor.power, type: is_power, below: 5}
        - {condition: device, device_id: a, domain: switch, entity_id: switch.plug, type: is_on}
  actions:
    - {device_id: a, domain: light, entity_id: light.strip, type: turn_on, brightness_pct: 40}
    - {device_id: a, domain: switch, entity_id: switch.plug, type: toggle}
