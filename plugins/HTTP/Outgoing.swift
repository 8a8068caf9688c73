import DriverKit
import Networking

/// A request, with each of a message's values escaped for the place where it stands.
struct Outgoing {
    private(set) var request: HTTPClient.Request
    /// What the next poll should show.
    private(set) var expectedState = Fields()

    /// A request without a body. The device's credentials go only to the device's own server.
    init(_ method: String, _ target: String, settings: Fields) {
        let url = Self.url(of: target, under: settings["url"].text ?? "")
        request = HTTPClient.Request(
            method, url, timeout: settings["timeout"].duration ?? .seconds(20), caFile: settings["ca_file"].text)
        guard !settings.has("url") || WebAddress(url)?.origin == WebAddress(settings["url"].description)?.origin else {
            return
        }
        if let user = settings["user"].text {
            request.headers["authorization"] = "Basic " + "\(user):\(settings["password"].text ?? "")".utf8.base64
        }
        for (name, value) in settings["headers"].map ?? [:] { request.headers[name.lowercased()] = value.description }
    }

    init(_ message: Message, to device: Device) throws(DeliveryError) {
        let (settings, given) = (device.settings, message.arguments)
        if message.name == "request" {
            guard settings.has("url") else { throw .refused("'request' needs a 'url' on the device") }
            let segments = (given["path"].text ?? "").utf8.split(separator: 0x2F, omittingEmptySubsequences: false)
            var path: [String] = []
            for segment in segments { path.append(try Self.inURL(String(decoding: segment, as: UTF8.self))) }
            let query = Form.encode((given["query"].map ?? [:]).map { ($0.name, $0.value.description) })
            let method = given["method"].text ?? (given["body"].isKnown ? "POST" : "GET")
            self.init(method, path.joined(separator: "/") + (query.isEmpty ? "" : "?" + query), settings: settings)
            setBody(given["body"])
            // Even a GET may well switch something.
            request.isRepeatable = false
            return
        }
        let layout = Layout(settings)
        guard let declared = layout.messages.first(where: { $0.spec.name == message.name }) else {
            throw .refused("there is no message '\(message.name)'")
        }
        let (parts, arguments) = (declared.declaration, declared.spell(given))
        let target = try Placeholders.fill(text: parts["url"].text ?? "", with: arguments, escape: Self.inURL)
        self.init(parts["method"].text ?? "POST", target, settings: settings)
        for (name, template) in parts["headers"].map ?? [:] {
            request.headers[name.lowercased()] = Placeholders.fill(
                text: template.description, with: arguments, escape: Self.inHeader)
        }
        setBody(of: parts, with: arguments)
        request.isRepeatable = declared.spec.isRepeatable
        if settings.has("poll") { expectedState = declared.expectedState(after: given, among: layout.manifest.state) }
    }

    static func isAbsolute(_ target: String) -> Bool { target.prefix { $0 != "/" && $0 != "?" }.last == ":" }

    /// A path goes after the base's path, and a query after its query, which may hold a key.
    private static func url(of target: String, under base: String) -> String {
        guard !isAbsolute(target) else { return target }
        let (outer, inner) = (base.prefix { $0 != "?" }, target.prefix { $0 != "?" })
        let path =
            inner.isEmpty ? outer : (outer.last == "/" ? outer.dropLast() : outer) + "/" + inner.drop { $0 == "/" }
        let query = [base[outer.endIndex...], target[inner.endIndex...]].map { $0.dropFirst() }.filter { !$0.isEmpty }
        return String(path) + (query.isEmpty ? "" : "?" + query.joined(separator: "&"))
    }

    private mutating func setBody(of parts: Value, with arguments: Fields) {
        if let form = Placeholders.fill(parts["form"], with: arguments).map {
            setBody(
                .text(Form.encode(form.map { ($0.name, $0.value.description) })),
                type: "application/x-www-form-urlencoded")
        } else if let text = parts["body"].text {
            setBody(.text(Placeholders.fill(text: text, with: arguments, escape: inBody)))
        } else if parts["body"].isKnown {
            setBody(Placeholders.fill(parts["body"], with: arguments))
        } else if request.method != "GET", request.method != "DELETE" {
            // With no body declared, the arguments that have no other place are the body.
            let placed = Placeholders.names(in: [parts["url"], parts["headers"]])
            let rest = Fields(distinct: arguments.filter { !placed.contains($0.name) })
            if !rest.isEmpty { setBody(.map(rest)) }
        }
    }

    private mutating func setBody(_ body: Value, type: String = "text/plain; charset=utf-8") {
        guard body.isKnown else { return }
        request.body = body.payload
        let isJSON = body.map != nil || body.list != nil
        request.headers["content-type"] = request.headers["content-type"] ?? (isJSON ? "application/json" : type)
    }

    /// Escaping does not keep a server from resolving `..`.
    private static func inURL(_ value: String) throws(DeliveryError) -> String {
        guard value != ".", value != ".." else { throw .refused("a value in a URL may not be . or ..") }
        return value.percentEncoded
    }

    private static func inHeader(_ value: String) -> String {
        String(decoding: value.utf8.map { $0 < 0x20 || $0 == 0x7F ? 0x20 : $0 }, as: UTF8.self)
    }

    /// For a body that is written as text, by the `Content-Type` that it was given.
    private func inBody(_ value: String) -> String {
        let type = request.headers["content-type"]?.lowercased() ?? ""
        if type.contains("urlencoded") { return value.percentEncoded }
        if type.contains("json") {
            return String(decoding: Value.text(value).jsonBytes.dropFirst().dropLast(), as: UTF8.self)
        }
        guard type.contains("xml") || type.contains("html") else { return value }
        return value.unicodeScalars.map { "&<>\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }
            .joined()
    }
}
