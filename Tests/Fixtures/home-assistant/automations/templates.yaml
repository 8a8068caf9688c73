- alias: Reading states
  triggers: &asked {trigger: event, event_type: ask}
  actions:
    - action: test.states
      data:
        state: "{{ states('sensor.heat') }}"
        object: "{{ states.sensor.heat.state }}"
        text: "It is {{ states('sensor.heat') }}, or {{ states['sensor.heat'].state }}."
        is: "{{ is_state('switch.a', ['on', 'unknown']) }} {{ 'switch.a' is is_state('off') }}"
        has: "{{ has_value('sensor.heat') }} {{ is_number(states('sensor.heat')) }} {{ states.switch.a is none }}"
        attribute: "{{ state_attr('climate.den', 'preset') }}"
        attribute_text: "Preset {{ state_attr('climate.den', 'preset') }}"
        attribute_is: "{{ is_state_attr('climate.den', 'preset', 'eco') }}"
        attribute_none: "{{ state_attr('climate.den', 'preset') is none }} {{ state_attr('climate.den', 'preset') != none }}"
        same: "{{ states('switch.a') == states('switch.b') }} {{ is_state('switch.a', states('switch.b')) }}"
        same_attribute: "{{ state_attr('climate.den', 'preset') == state_attr('climate.hall', 'preset') }}"
        parts: "{{ states.switch.a.domain }} {{ states.switch.a.object_id }} {{ states.switch.a.entity_id }}"
- alias: Numbers
  triggers: *asked
  actions:
    - action: test.defaults
      data:
        float: "{{ states('sensor.heat') | float(-1) * 2 + 1 }}"
        int: "{{ (0 - float(states('sensor.heat'), 2.7)) | int }} {{ state_attr('cover.blind', 'position') | int(5) }}"
        none: "{{ states('sensor.heat') | float(none) }}"
        limited: "{{ max(states('sensor.heat') | float(0), 19) }} {{ [states('sensor.damp') | int(0), 50] | min }}"
    - action: test.may_fail
      data:
        rounded: "{{ states('sensor.heat') | round }} {{ (states('sensor.heat') | float / 7) | round(1) }}"
        operators: "{{ states('sensor.damp') | int // 7 }} {{ -(states('sensor.damp') | int) % 7 }} {{ 2 ** 3 }}"
        size: "{{ (states('sensor.heat') | float - 20) | abs | round(2) }}"
        between: "{{ 18 < states('sensor.heat') | float <= 21 }}"
    - {action: test.attribute, data: {higher: "{{ state_attr('cover.blind', 'position') > 50 }}"}}
- alias: Texts and lists
  triggers: *asked
  actions:
    action: test.texts
    data:
      filters: "{{ states('input_text.word') | upper | replace('O', '0') }} {{ ' a ' | trim ~ 1 ~ true }}"
      methods: "{{ states('switch.a').startswith('o') }} {{ states('switch.a').upper().lower().endswith('f') }}"
      split: "{{ states('switch.a').split('n')[1] | default('no second') }}, {{ states('switch.a').split('n') | first }}"
      slice: "x{{ states('switch.a')[1:4] }}{{ [1, 2, 3][1:] | join('+') }}"
      length: "{{ states('switch.a') | length }}"
      within: "{{ 'n' in states('switch.a') }} {{ states('switch.a') not in ['on', 'off'] }}"
      table: "{{ {'on': 'yes', 'off': 'no'}[states('switch.a')] | default('neither') }}"
      list: "{{ [states('switch.a'), 2] + ['three'] }}"
      joined: "{{ 'state ' + states('switch.a') | string }}"
      chance: "{{ range(4, 5) | random }}"
- alias: Logic and missing values
  triggers: *asked
  actions:
    - action: test.logic
      data:
        inline: "{{ 'lit' if is_state('switch.a', 'on') else 2 }}"
        no_else: "Switch{{ ' on' if is_state('switch.a', 'on') }}."
        iif: "{{ iif(state_attr('climate.den', 'preset'), 'set', 'unset') }} {{ is_state('switch.a', 'on') | iif }}"
        either: "{{ state_attr('climate.den', 'preset') or 'plain' }}"
        member: "{{ trigger.event.data.extra }}"
        ending: "It is {{ trigger.event.data.extra | string }}"
        defined: "{{ trigger.event.data.extra is defined }} {{ trigger.event.data.extra is none }}"
        default: "{{ trigger.event.data.extra | default('absent') }} {{ trigger.event.data['extra'] | default('false', true) }}"
        equal: "{{ trigger.event.data.extra == 'some' }} {{ trigger.event.data.extra is ne 3 }}"
    - {action: test.defined, data: {number: "{{ trigger.event.data.extra | int(9) }}"}}
    - {action: test.short_circuit, data: {it: "{{ is_state('switch.a', 'on') and states('sensor.heat') | float > 20 }}"}}
- alias: Python's words
  triggers: {trigger: event, event_type: show, event_data: {flag: true, items: [1, "it's", {a: null}], text: " False "}}
  actions:
    - variables: {choice: "{{ states('input_select.mood') }}"}
    - action: test.printed
      data:
        printed: "Got {{ trigger.event.data.flag }} and {{ trigger.event.data['items'] }}, {{ [choice is none, 2] }}."
        read: "{{ trigger.event.data.text }}"
        again: "{{ is_state('switch.a', 'on') | string }}"
        choice: "{{ choice }}"
        listed: "<{{ [choice, 1][0] }}> <{{ [choice, 1][2] }}> <{{ [1, choice][-1] }}>"
        shown: "It is {{ choice }}: {{ states('input_select.mood') in ['None', 'True'] }} {{ choice == 'None' }}."
- alias: Waiting for what may be None
  triggers: {trigger: event, event_type: offer}
  actions:
    - variables: {wanted: "{{ 7 if trigger.event.data.choice == 7 else none }}"}
    - wait_for_trigger: {trigger: event, event_type: offer, event_data: {choice: "{{ wanted }}"}}
      timeout: 30000
      continue_on_timeout: false
    - {action: test.matched, data: {wanted: "{{ wanted }}"}}
- alias: Blocks and white space
  triggers: *asked
  actions:
    action: test.blocks
    data:
      chosen: >
        {# A comment #}
        {% set heat = states('sensor.heat') | float(0) %}
        {% if heat > 20 %} hot, {{ heat }}
        {% elif heat > 18 %} 5
        {% elif heat == 0 %} None
        {% else %} True {% endif %}
      ragged: |
        {% if is_state('switch.a', 'on') %} A {% endif %}
        {% if is_state('switch.b', 'on') %} B {% endif %}
      trimmed: |
        One
        {%- if is_state('switch.a', 'on') -%}
          , two
        {%- endif %} {{- '\n' -}} three
      number: "{{ states('sensor.damp') | int(0) }}{{ 0 }}"
      padded: "{{ iif(is_state('switch.a', 'on'), ' lit', 'dark ') }}"
      unused: "{% if is_state('switch.b', 'on') %}{% set fails = states('sensor.damp') | int %}{% endif %}done"
- alias: Dates
  triggers: *asked
  actions:
    - action: test.dates
      data:
        parts: "{{ now().year }} {{ now().month }} {{ now().day }} {{ now().hour }} {{ now().minute }}"
        weekday: "{{ now().weekday() }} {{ now().isoweekday() }}"
        text: "{{ (now() + timedelta(days=2, hours=-1)).strftime('%a %A %-d %b %B %y %Y %I:%M %p %j %%') }}"
        iso: "{{ now().isoformat() }} {{ now().date() }} {{ now().date().isoformat() }}"
        stamp: "{{ now().timestamp() | int // 60 }} {{ as_timestamp(utcnow()) | timestamp_custom('%H:%M') }}"
        later: "{{ now() > today_at('12:30') }}"
        alarm: "{{ as_timestamp(states('sensor.next_alarm'), 0) }}"
    - action: test.may_fail
      data:
        age: "{{ (now() - states.switch.a.last_changed).total_seconds() > 100 }}"
        local: "{{ (states('sensor.next_alarm') | as_datetime | as_local).strftime('%H:%M') }}"
