import DriverKit
import Networking

/// JSON-RPC calls and events on one WebSocket.
final class MopidyConnection: Sendable {
    private struct Calls {
        var waiting: [Int: Promise<Value>] = [:]
        var lastID = 0
    }

    /// One slow lookup holds up Mopidy's pongs too, so patience lasts five minutes. Long queues make large replies.
    private static let limits = WebSocket.Limits(message: 8 << 20, pingInterval: .seconds(60), missedPings: 5)
    private static let itemLimit = 400_000

    private let socket: WebSocket
    private let calls = Locked(Calls())
    private let inbox = AsyncStream<Value>.makeStream(bufferingPolicy: .bufferingOldest(1000))

    init(to address: WebAddress, trust: TLSTrust) async throws {
        var address = address
        let mount = address.path.split(separator: "/").prefix { $0 != "mopidy" }
        address.path = "/" + (mount + ["mopidy", "ws"]).joined(separator: "/")
        let login = address.basicAuthorization
        socket = try await WebSocket.connect(
            to: address, headers: login.map { [("Authorization", $0)] } ?? [], trust: trust, limits: Self.limits)
    }

    var events: AsyncStream<Value> { inbox.stream }

    /// Hands out replies and events until the connection ends, which is always an error.
    func read(unreadable: (String) -> Void) async throws {
        defer {
            socket.close()
            inbox.continuation.finish()
            failCalls("Mopidy closed the connection")
        }
        while let text = try await socket.receive() {
            let message: Value
            do {
                // Mopidy writes the bytes of a file name that is not UTF-8 as half surrogate pairs, which the parser
                // refuses.
                message = try DeviceJSON.parse(text, itemLimit: Self.itemLimit)
            } catch {
                unreadable(error.description)
                // It may have been the reply to any of them, and none must wait for ever.
                if text.includes("\"jsonrpc\"") { failCalls("Mopidy's reply cannot be read: \(error)") }
                continue
            }
            if message["event"].isKnown {
                guard case .enqueued = inbox.continuation.yield(message) else {
                    throw NetworkError("Mopidy sends events faster than they can be handled")
                }
            } else if let id = message["id"].integer {
                calls.value.waiting[id]?.succeed(message)
            }
        }
        throw NetworkError("Mopidy closed the connection")
    }

    private func failCalls(_ reason: String) {
        for call in calls.value.waiting.values { call.fail(DeliveryError.inDoubt(reason)) }
    }

    @discardableResult
    func call(_ method: String, _ parameters: Fields = [:]) async throws -> Value {
        let reply = Promise<Value>()
        let id = calls.withLock { calls in
            calls.lastID += 1
            calls.waiting[calls.lastID] = reply
            return calls.lastID
        }
        defer { calls.withLock { $0.waiting[id] = nil } }
        // Version 4 hangs up on any other member.
        let request: Value = [
            "jsonrpc": "2.0", "id": Value(id), "method": "core.\(method)", "params": .map(parameters),
        ]
        try socket.send(request.json)
        let answer = try await reply.value
        guard !answer["error"].isKnown else {
            let cause = answer["error"]["data"]["message"].text ?? answer["error"]["message"].description
            throw DeliveryError.refused("Mopidy refused \(method): \(cause.prefix(200).printable)")
        }
        return answer["result"]
    }
}
