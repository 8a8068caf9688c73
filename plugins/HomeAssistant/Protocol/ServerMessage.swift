import DriverKit

/// One message from Home Assistant.
enum ServerMessage: Sendable {
    case loginRequired
    case loginAccepted
    case loginRefused
    case result(id: Int, Result<Value, Refusal>)
    case event(subscription: Int, Value)

    /// The entity registry of a large home has about 40 for each entity.
    private static let itemLimit = 4_000_000

    /// A frame is one message or a list of them. Those of other types are left out.
    static func all(in frame: String) throws(JSONError) -> [ServerMessage] {
        // An attribute's name may hold a zero, which the parser refuses, and one entity must not spoil the others.
        let document = try DeviceJSON.parse(frame, itemLimit: itemLimit)
        return (document.list ?? [document]).compactMap(ServerMessage.init)
    }

    private init?(_ message: Value) {
        switch (message["type"].text, message["id"].integer) {
        case ("auth_required", _): self = .loginRequired
        case ("auth_ok", _): self = .loginAccepted
        case ("auth_invalid", _): self = .loginRefused
        case ("event", let id?): self = .event(subscription: id, message["event"])
        case ("result", let id?):
            let hasSucceeded = message["success"] == true
            self = .result(id: id, hasSucceeded ? .success(message["result"]) : .failure(Refusal(message["error"])))
        default: return nil
        }
    }
}

/// Home Assistant's error in answer to a command.
struct Refusal: Error, Sendable, CustomStringConvertible {
    static let adminRemedy = "use the token of an administrator"
    private static let longestText = 300
    /// An integration that failed may have reached its device first.
    private static let failures = ["home_assistant_error", "unknown_error", "timeout"]

    private let code: String
    private let text: String

    fileprivate init(_ error: Value) {
        code = error["code"].text ?? ""
        text = (error["message"].text ?? code).prefix(Self.longestText).printable
    }

    /// An action that is for admins has only its text to say so.
    var needsAdmin: Bool { code == "unauthorized" || text == "Unauthorized" }

    /// Whether Home Assistant's `continue_on_error` goes on after it. A missing action or wrong data ends a run anyway.
    var isActionsOwn: Bool { ["home_assistant_error", "service_validation_error"].contains(code) && !needsAdmin }

    var description: String {
        needsAdmin ? "the token's user may not do that; \(Self.adminRemedy)" : "Home Assistant says: \(text)"
    }

    var deliveryError: DeliveryError {
        Self.failures.contains(code) && !needsAdmin ? .inDoubt(description) : .refused(description)
    }
}
