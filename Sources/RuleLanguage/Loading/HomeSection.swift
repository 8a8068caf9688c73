import DriverKit
import Support

/// Reads the `home` section.
enum HomeSection {
    static let fields = [
        Field("name", .text, help: "Shown in the dashboard."),
        Field("timezone", .text, help: "Such as Europe/Amsterdam; by default the system's."),
        Field("latitude", .number(-90...90), help: "Degrees north, for the sun."),
        Field("longitude", .number(-180...180), help: "Degrees east, for the sun."),
        Field("guest_networks", .list(.text), help: "Networks whose callers are guests without logging in."),
        Field("proxies", .list(.text), help: "Networks whose forwarded addresses are believed."),
        Field("hosts", .list(.text), help: "Host names that the dashboard answers to."),
        Field(
            "on_stop", .choice(HomeSettings.StopPolicy.allCases.map(\.rawValue)),
            help: "What a clean stop does with guarded switches that are on."),
        Field(
            "tls", .record([Field("certificate", .text, required: true), Field("key", .text, required: true)]),
            help: "Paths of the PEM files for HTTPS."),
        Field(
            "retention",
            .record([
                Field("journal", .duration, help: "How long events and traces are kept."),
                Field("journal_megabytes", .integer(1...1_000_000), help: "The journal's largest size."),
                Field("minutes", .duration, help: "How long history by the minute is kept."),
                Field("hours", .duration, help: "How long history by the hour is kept."),
                Field("days", .duration, help: "How long history by the day is kept."),
                Field("notifications", .duration, help: "How long notifications are kept."),
            ]), help: "How much of the past is kept."),
    ]

    /// Several files may each have a part of it.
    static func read(_ sections: [Node], literals: LiteralReader) -> HomeSettings {
        let report = literals.report
        var nodes: [String: Node] = [:]
        var keys: [String: Node] = [:]
        for section in sections {
            let members = Members(section, keys: fields.map(\.name), of: "'home'", report: report)
            for name in members.names {
                guard let key = members.key(name), report.claim(name, at: key, as: "set", in: &keys)
                else { continue }
                nodes[name] = members[name]
            }
        }
        let values = Fields(
            fields.compactMap { field in
                nodes[field.name].map { (field.name, literals.value($0, for: field, use: .plain)) }
            })
        var home = HomeSettings()
        home.name = values["name"].text ?? home.name
        home.place = Place(
            zone: nodes["timezone"].flatMap { values["timezone"].isKnown ? zone($0, report: report) : nil } ?? .system,
            latitude: values["latitude"].number, longitude: values["longitude"].number)
        if let only = keys["latitude"] ?? keys["longitude"] {
            literals.names.hasSun = true
            if keys["latitude"] == nil || keys["longitude"] == nil {
                report.error(only, "a position needs both 'latitude' and 'longitude'", fix: "add the other")
            }
        }
        home.onStop = values["on_stop"].text.flatMap(HomeSettings.StopPolicy.init) ?? home.onStop
        home.guestNetworks = networks(nodes["guest_networks"], report: report)
        home.proxies = networks(nodes["proxies"], report: report)
        home.hosts = values["hosts"].list?.compactMap { $0.text?.lowercased() } ?? []
        if let node = nodes["tls"], let certificate = values["tls"]["certificate"].text,
            let key = values["tls"]["key"].text
        {
            home.tls = (absolute(certificate, from: node), absolute(key, from: node))
        }
        let retention = values["retention"]
        home.retention.journalMegabytes = retention["journal_megabytes"].integer ?? home.retention.journalMegabytes
        for (name, path) in [
            ("journal", \Retention.journal), ("minutes", \.minutes), ("hours", \.hours), ("days", \.days),
            ("notifications", \.notifications),
        ] {
            if let length = retention[name].duration { home.retention[keyPath: path] = length }
        }
        return home
    }

    private static func zone(_ node: Node, report: Report) -> Zone? {
        if let zone = Zone(named: node.text) { return zone }
        let names = Zone.names
        let city = node.text.pieces(around: "/").last ?? ""
        let cities = names.map { $0.pieces(around: "/").last ?? "" }
        let near = cities.closest(to: city).flatMap(cities.firstIndex).map { "did you mean '\(names[$0])'?" }
        let fix = names.count > 1 ? near ?? "use a name such as Europe/Amsterdam or UTC" : "install the tzdata package"
        report.error(node, "there is no time zone \(node.text.quoted)", fix: fix)
        return nil
    }

    private static func networks(_ node: Node?, report: Report) -> [String] {
        (node?.items ?? []).map { item in
            let parts = item.text.pieces(around: "/", limit: 2)
            var address = in6_addr()
            let width =
                inet_pton(AF_INET, parts[0], &address) == 1
                ? 32 : inet_pton(AF_INET6, parts[0], &address) == 1 ? 128 : 0
            let bits = parts.count == 2 ? UInt8(parts[1]).map(Int.init) ?? .max : width
            if width == 0 || bits > width {
                report.error(item, "\(item.text.quoted) is not a network", fix: "write such as 192.168.1.0/24")
            }
            return "\(parts[0])/\(bits)"
        }
    }

    /// A relative path starts from the folder of the file that names it.
    private static func absolute(_ path: String, from node: Node) -> String {
        guard !path.hasPrefix("/") else { return path }
        let folder = (node.position.file.pieces(around: "/").dropLast() + ["."]).joined(separator: "/")
        return "\(resolvedPath(folder) ?? folder)/\(path)"
    }
}
