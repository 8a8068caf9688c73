import DriverKit
import Engine
import RuleLanguage

extension Command {
    static let status = Command(
        "status", summary: "Show what is stuck, the devices' state, and the rules that are under way.",
        options: [.data, .json]
    ) { invocation in
        let client = DaemonClient(invocation)
        let (status, zone) = try await client.status()
        let devices = try await client.list("devices")
        let rules = try await client.list("rules")
        let computed = status["computed"].integer ?? 0 > 0 ? try await client.list("computed") : []
        guard !invocation.wantsJSON else {
            for (type, items) in [("daemon", [status]), ("device", devices), ("computed", computed), ("rule", rules)] {
                for var fields in items.compactMap(\.map) {
                    fields.remove("manifest")
                    Terminal.print(json: .map((["type": .text(type)] as Fields).merging(fields)))
                }
            }
            return
        }
        for stuck in status["stuck"].list ?? [] {
            let place = stuck["former"] == true ? " (as it was before an edit)" : ""
            let line = "STUCK: \(stuck["device"]).\(stuck["message"])\(place) may still be on: \(stuck["stuck"])"
            Terminal.print(Terminal.paint(line.printable, .red))
        }
        for broken in status["broken_promises"].list ?? [] {
            let time = (broken["ongoing"] == true ? "since " : "at ") + stamp(broken["at"], in: zone)
            let line = "BROKEN: the promise '\(broken["promise"])', \(time): \(broken["reason"])"
            Terminal.print(Terminal.paint(line.printable, .red))
        }
        let started = status["started"].text.flatMap(Instant.init).map(zone.stamp) ?? ""
        Terminal.print(
            "\(status["home"]): Latch \(status["version"]), running since \(started) (\(zone.name))".printable)
        if status["shadow"] == true { Terminal.print(shadowNotice) }
        if let fault = status["storage_error"].text {
            Terminal.print(Terminal.paint("Nothing can be stored: \(fault)", .red))
        }
        if let fault = status["reload_error"].text {
            Terminal.print("The last reload was refused, so the old rules are running:\n\(fault)")
        }
        if let shed = status["shed_events"].integer, shed > 0 {
            Terminal.print("Overloaded: \(counted(shed, "event")) shed")
        }
        Terminal.print("\n" + columns([["DEVICE", "DRIVER", "STATUS", "STATE"]] + devices.map(row(forDevice:))))
        if !computed.isEmpty {
            Terminal.print("\n" + columns([["COMPUTED", "VALUE"]] + computed.map(row(forComputed:))))
        }
        let busy = rules.filter {
            $0["state"] != "idle" || $0["waits"].list?.contains(where: \.["until"].isKnown) == true
        }
        if !busy.isEmpty {
            Terminal.print("\n" + columns([["RULE", "STATE", "WAITS"]] + busy.map { row(forRule: $0, in: zone) }))
        }
    }
}

private func row(forDevice device: Value) -> [String] {
    var notes = [device["online"] == true ? "online" : "offline (\(device["reason"].description.prefix(70)))"]
    if device["simulated"] == true { notes.append("simulated") }
    for standing in device["switches"].list ?? [] {
        if standing["stuck"].isKnown {
            notes.append("\(standing["message"]) stuck")
        } else if standing["position"] == "off_unconfirmed" {
            notes.append("\(standing["message"]) off but unconfirmed")
        }
    }
    if let count = device["waiting_messages"].integer, count > 0 {
        notes.append("\(counted(count, "message")) waiting")
    }
    if let count = device["unreadable_payloads"].integer, count > 0 {
        notes.append(counted(count, "unreadable payload"))
    }
    let state = (device["state"].map ?? [:]).known.assignments.trimmed
    return ["\(device["name"])", "\(device["driver"])", notes.joined(separator: ", "), state].map(\.printable)
}

private func row(forComputed computed: Value) -> [String] {
    let value = computed["value"]
    let unit = value.isKnown ? computed["unit"].text : nil
    return ["\(computed["name"])", [value.brief(), unit].compactMap(\.self).joined(separator: " ")].map(\.printable)
}

private func row(forRule rule: Value, in zone: Zone) -> [String] {
    [title(of: rule), "\(rule["state"])", waits(of: rule, in: zone).prefix(3).joined(separator: "; ")]
}

/// A daemon of an earlier release gives no title.
func title(of rule: Value) -> String { (rule["title"].text ?? rule["name"].description).printable }

func waits(of rule: Value, in zone: Zone) -> [String] {
    (rule["waits"].list ?? []).map {
        "\($0["text"])\($0["until"].isKnown ? " (until \(stamp($0["until"], in: zone)))" : "")".printable
    }
}

/// A time from the API, on the home's clocks.
func stamp(_ time: Value, in zone: Zone) -> String { Instant(time.description).map(zone.stamp) ?? "" }
