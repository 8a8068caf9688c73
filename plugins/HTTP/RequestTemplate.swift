import DriverKit
import Networking

/// One entry of a device's `messages`, ready to be filled. Each value is escaped for the place where it stands.
struct RequestTemplate: Sendable {
    private enum Body {
        case form(Template)
        case text(TextTemplate)
        case value(Template)
        /// As JSON, the arguments other than these, which have a place in the URL or a header.
        case arguments(except: [String])
        case absent
    }

    let declared: DeclaredMessage
    let acceptance: Acceptance
    private let method: String
    private let target: TextTemplate
    private let headers: [(name: String, value: TextTemplate)]
    private let body: Body

    var spec: MessageSpec { declared.spec }

    init(_ declared: DeclaredMessage) {
        let keys = declared.declaration
        self.declared = declared
        acceptance = Acceptance(keys["accepted"])
        method = keys["method"].text ?? "POST"
        target = TextTemplate(keys["url"].text ?? "")
        headers = (keys["headers"].map ?? [:]).map { ($0.name.lowercased(), TextTemplate($0.value.description)) }
        if keys["form"].map != nil {
            body = .form(Template(keys["form"]))
        } else if let text = keys["body"].text {
            body = .text(TextTemplate(text))
        } else if keys["body"].isKnown {
            body = .value(Template(keys["body"]))
        } else if method == "GET" || method == "DELETE" {
            body = .absent
        } else {
            body = .arguments(except: target.names + headers.flatMap(\.value.names))
        }
    }

    func request(with given: Fields, to server: Server) throws(DeliveryError) -> HTTPClient.Request {
        let arguments = declared.spell(given)
        var request = server.request(method, try target.fill(with: arguments, escape: Escaping.inURL))
        for (name, value) in headers { request.headers[name] = value.fill(with: arguments, escape: Escaping.inHeader) }
        request.isRepeatable = spec.isRepeatable
        switch body {
        case .form(let template):
            let members = (template.fill(with: arguments).map ?? [:]).map { ($0.name, $0.value.description) }
            request.setBody(.text(Form.encode(members)), type: "application/x-www-form-urlencoded")
        case .text(let template):
            let type = request.headers["content-type"] ?? ""
            request.setBody(.text(template.fill(with: arguments) { Escaping.inBody($0, ofType: type) }))
        case .value(let template): request.setBody(template.fill(with: arguments))
        case .arguments(let placed):
            let rest = Value.map(arguments).without(placed)
            if rest != [:] { request.setBody(rest) }
        case .absent: break
        }
        return request
    }
}

extension HTTPClient.Request {
    /// Text goes out as it is, a map or a list as JSON. A `Content-Type` that was declared stays.
    mutating func setBody(_ value: Value, type: String = "text/plain; charset=utf-8") {
        guard value.isKnown else { return }
        body = value.payload
        let isJSON = value.map != nil || value.list != nil
        if headers["content-type"] == nil { headers["content-type"] = isJSON ? "application/json" : type }
    }
}
