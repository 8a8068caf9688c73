import DriverKit
import Importing
import RuleLanguage
import Testing

// That what is imported behaves the same is shown against Home Assistant itself, in Tests/EndToEnd.

private func printing(_ template: String) -> String { "{action: a.b, data: {it: \"\(template)\"}}" }

@Test func aRuleReadsAsAPersonWouldWriteIt() throws {
    let result = try imported(
        automations: """
            - alias: Hall light
              description: For the night.
              trigger: {platform: state, entity_id: binary_sensor.hall, to: "on", for: "00:00:05"}
              condition: "{{ states('sensor.lux') | float < 20 }}"
              action:
                - {alias: Light it, service: light.turn_on, entity_id: light.hall}
                - delay: {minutes: 2}
            """)
    #expect(
        result.text.pieces(around: "devices:\n").last == """
              home_assistant: {driver: homeassistant}
              hall: {driver: homeassistant, entity: binary_sensor.hall}
              hall_light: {driver: homeassistant, entity: light.hall}
              lux: {driver: homeassistant, entity: sensor.lux}

            rules:
              # From a.yaml:1
              - name: Hall light
                description: For the night.
                when: {changed: hall.state, becomes: "on", for: 5s}
                if: number(lux.state) < 20
                mode: single
                then:
                  # Light it
                  - {send: call, to: home_assistant, with: {action: light.turn_on, target: {entity_id: light.hall}}, as: done}
                  - {wait: 2m}

            """)
}

@Test(arguments: [
    (automation(trigger: "{trigger: homeassistant, event: start}"), "it has the trigger 'homeassistant'"),
    (automation(trigger: "[]"), "it has no trigger"),
    (automation(trigger: "{trigger: state, entity_id: switch.a, to: on}"), "is not text"),
    (automation(trigger: "{trigger: state, entity_id: switch.a, for: 5}"), "hears attributes has 'for'"),
    (automation(trigger: "{trigger: state, entity_id: switch.a, too: 'on'}"), "has 'too'"),
    (automation(trigger: "{trigger: numeric_state, entity_id: sensor.a, above: sensor.b}"), "threshold is an entity"),
    (automation(trigger: "{trigger: time, at: 22:00:00}"), "no plain time"),
    (automation(trigger: "{trigger: time_pattern, seconds: /5}"), "has seconds"),
    (automation(trigger: "{trigger: template, value_template: '{{ now().hour > 5 }}'}"), "on the clock"),
    (automation(trigger: "[{trigger: event, event_type: a}, {trigger: event, event_type: a}]"), "two of its triggers"),
    (
        automation(
            trigger: "[{trigger: state, entity_id: a.b, attribute: c}, {trigger: state, entity_id: a.b, to: d}]",
            more: "conditions: {condition: trigger, id: 0}"), "two of its triggers"
    ),
    (automation(trigger: "{trigger: template, value_template: \"{{ states('a.b') | int > 1 }}\", for: 5}"), "may fail"),
    (automation(trigger: "{trigger: device, device_id: a, domain: zha, type: press}"), "device trigger of 'zha'"),
    (automation(action: "{action: script.unknown}", more: "mode: restart"), "a script that may wait"),
    (automation(action: "[{parallel: [{action: a.b}, {action: a.c}]}, {delay: 1}]"), "steps follow a 'parallel'"),
    (automation(action: "{parallel: [{delay: 1}, {delay: 2}]}"), "several branches"),
    (automation(action: "{action: a.b, continue_on_error: true, response_variable: c}"), "continue_on_error"),
    (automation(action: printing("{{ state_attr('a.b', 'c') * 100 }}")), "may be text"),
    (automation(action: "{action: a.b, data: {chat: 123456789012345678901}}"), "a number too long"),
    (automation(action: "{action: automation.turn_off, entity_id: automation.other}"), "cannot be found"),
    (automation(action: "{action: automation.turn_off, entity_id: automation.it}"), "by its entity"),
    (automation(more: "mode: queued, variables: {a: \"{{ states('a.b') }}\"}"), "a queued run needs"),
    (automation(action: printing("{% set n = namespace(a=1) %}")), "a template uses namespace()"),
    (automation(action: printing("{% for a in [] %}{% endfor %}")), "a template uses {% for %}"),
    (automation(action: printing("{{ states(states('a.b')) }}")), "computes an entity's id"),
    (automation(action: printing("[{{ states('a.b') }}]")), "a list or a map as text"),
    (automation(action: printing("{{ now() }}")), "prints a date"),
    (
        automation(action: printing("{% if states('a.b') %}{% set c = 1 %}{% endif %}{{ c }}")),
        "a branch or a loop sets"
    ),
    (automation(action: printing("{{ true == (1 < 2 < 3) == true }}")), "a chain of comparisons inside another"),
    (automation(action: printing("{{ 1 + }}")), "not valid: a value is missing"),
    (automation(action: printing("{{ \(String(repeating: "(", count: 5000)) }}")), "limit of 64"),
    (automation(action: printing("{{ 1\(String(repeating: " + 1", count: 5000)) }}")), "limit of 64"),
    (automation(action: printing(String(repeating: "{{ 1 }}", count: 5000))), "limit of 32 KiB"),
    (
        automation(
            action: printing("{% set a = states('a.b') %}" + String(repeating: "{% set a = a ~ a %}", count: 99))),
        "limit of 16 KiB"
    ),
    (automation(action: "[\(String(repeating: "{delay: 1}, ", count: 6000))]"), "limit of 10,000 nodes"),
    (
        automation(action: "[\(String(repeating: "{condition: '{{ 1 > 0 }}'}, {delay: 1}, ", count: 999))]"),
        "limit of 64"
    ),
    (automation(action: printing("{{ 1 in states('a.b') }}")), "would not pass the check"),
])
func whatCannotBeTheSameIsLeftWithItsReason(text: String, reason: String) throws {
    let result = try imported(automations: automation("Other one") + text)
    #expect(result.names == ["Other one"])
    #expect(result.reasons.first?.includes(reason) == true, "\(result.reasons)")
    #expect(result.outcomes.last?.place.line == 2)
    #expect(!result.text.includes("entity: a.b"))
}

@Test func aWaitDoesNotHearWhatCameDuringTheCallBeforeIt() throws {
    let wait = "{wait_for_trigger: {trigger: event, event_type: a}}"
    let text = try imported(automations: automation(action: "[\(wait), {action: a.b}, \(wait)]")).text
    let steps = text.split(separator: "\n").suffix(4).map { $0.trimmed.prefix(10) }
    #expect(steps == ["- {wait_fo", "- {send: c", "- {wait: 0", "- {wait_fo"])
}

@Test func whatActsOnAutomationsThatItDoesNotNameIsReported() throws {
    let result = try imported(automations: automation(action: "{action: automation.turn_off, target: {label_id: a}}"))
    #expect(result.reasons == ["it acts on an automation that cannot be found"])
    #expect(result.problems.map(\.place.description) == ["a.yaml:1"])
}

@Test func anAutomationThatMayHaveBeenRenamedIsReported() throws {
    let caller = automation(action: "{action: automation.trigger, entity_id: automation.old_name}")
    let problems = try imported(automations: automation("New name") + caller).problems
    #expect(problems.map { $0.description.prefix(37) } == ["a.yaml:2: automation.old_name is none"])
}

@Test func aRepeatedIDRunsNowhere() throws {
    #expect(try imported(automations: automation("A", more: "id: x") + automation("B", more: "id: x")).names == ["A"])
}

@Test func onlyAScriptThatMayWaitGetsAServerOfItsOwn() throws {
    let scripts = """
        script:
          quick: {sequence: {action: light.toggle}}
          slow: {sequence: {delay: 60}}
          outer: {sequence: [{action: script.quick}, {action: script.slow}]}
        automation:

        """
    let calls = automation("A", action: "{action: script.quick}") + automation("B", action: "{action: script.outer}")
    let text = try imported(automations: scripts + calls).text
    #expect(text.includes("to: home_assistant, with: {action: script.quick}"))
    #expect(text.includes("to: for_b, with: {action: script.outer}"))
}

@Test(arguments: [
    "x\"\n  - name: Injected", "' or true or '", "a\\", "a # b: [c", "\u{2028}then: {stop: x}\u{85}", "*a", "!secret a",
    "\u{1B}[2J\u{0}", "é🌱 \u{FFFF}",
])
func textStaysText(text: String) throws {
    let quoted = "\"" + text.unicodeScalars.map { "\\U" + String($0.value, radix: 16).leftPadded }.joined() + "\""
    let result = try imported(
        automations: automation(
            "It", trigger: "{trigger: state, entity_id: sensor.a, from: \(quoted), id: \(quoted)}",
            action: "{alias: \(quoted), action: a.b, data: {\(quoted): \(quoted)}}", more: "description: \(quoted)"))
    let home = try #require(loader.load([SourceFile(path: "a.yaml", text: result.text)]).ruleSet)
    #expect(home.rules.map(\.name) == ["It"])
    guard case .send(let send) = home.rules.first?.steps.first, home.rules.first?.steps.count == 1 else {
        Issue.record("the rule is not one call: \(result.reasons)")
        return
    }
    #expect(send.arguments.last?.value.constant == .map([text: .text(text)]))
}

extension String {
    fileprivate var leftPadded: String { String(repeating: "0", count: 8 - count) + self }
}

/// Work that doubled at each link would never end here.
@Test(arguments: [" | default(1)", " is undefined()"])
func aLongChainIsTranslatedOnce(link: String) throws {
    let template = "{{ states('a.b')\(String(repeating: link, count: 50)) }}"
    #expect(try imported(automations: automation(action: printing(template))).names == ["It"])
}

@Test func chainsOfComparisonsMayStandSideBySide() throws {
    let template = "{{ (1 < 2 < 3) == (1 < 2 < 3 < 4) }}"
    #expect(try imported(automations: automation(action: printing(template))).names == ["It"])
}
