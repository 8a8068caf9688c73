/// Why a request of the plugin protocol has no result.
package enum RequestFailure: Error, CustomStringConvertible {
    /// The other side answered with an error, or the request never left.
    case failed(DeliveryError)
    /// The other side ended, or took too long.
    case unanswered(String)

    package var delivery: DeliveryError {
        switch self {
        case .failed(let error): error
        case .unanswered(let reason): .inDoubt(reason)
        }
    }

    package var description: String { delivery.reason }
}

/// One end of the plugin protocol: writes lines, and pairs the answers that come in with their requests.
package final class PluginPeer: Sendable {
    package typealias Outcome = Result<Value, RequestFailure>

    package static let version = 1
    package static let lineLimit = Event.sizeLimit

    private struct State {
        var lastID = 0
        var waiting: [Int: @Sendable (Outcome) -> Void] = [:]
        var ending: String?
    }

    private let state = Locked(State())
    private let write: @Sendable ([UInt8]) -> Bool

    /// - Parameter write: Takes one line, or says that there is no room for it.
    package init(write: @escaping @Sendable ([UInt8]) -> Bool) { self.write = write }

    /// Sends a line that needs no answer.
    package func notify(_ type: String, _ body: Fields = [:]) throws(DeliveryError) {
        try put((["type": .text(type)] as Fields).merging(body))
    }

    package func answer(_ id: Value, with result: Result<Value, DeliveryError>) {
        do {
            try put(["id": id, "result": try result.get()])
        } catch {
            // If it is the result that could not be sent, the work has been done all the same.
            let failure = (try? result.get()) == nil ? error : .inDoubt(error.reason)
            try? put(["id": id, "error": failure.wire])
        }
    }

    /// Sends a request. If the time passes or the task is cancelled, the other side is told to drop it.
    package func request(_ type: String, _ body: Fields = [:], within limit: Duration) async throws(RequestFailure)
        -> Value
    {
        let outcome = Locked<Outcome?>(nil)
        let done = Wakeup()
        let id = begin(type, body) { result in
            outcome.withLock { $0 = result }
            done.raise()
        }
        try? await done.wait(atMost: limit)
        // An answer counts even if the time has passed too, since then it is this side that was slow.
        if let outcome = outcome.value { return try outcome.get() }
        throw abandon(id, type, after: limit)
    }

    /// As `request`, for callers that cannot suspend. It must not be called where `receive` is.
    package func requestBlocking(_ type: String, _ body: Fields = [:], within limit: Duration) throws(RequestFailure)
        -> Value
    {
        let outcome = Locked<Outcome?>(nil)
        let done = MonotonicSignal()
        let id = begin(type, body) { result in
            outcome.withLock { $0 = result }
            done.raise()
        }
        done.wait(atMost: limit)
        if let outcome = outcome.value { return try outcome.get() }
        throw abandon(id, type, after: limit)
    }

    /// Takes a line from the other side. An answer goes to whoever waits for it; any other line is returned.
    package func receive(_ line: LineBuffer.Line) throws(TypeMismatch) -> (type: String, body: Value)? {
        guard !line.isCut else { throw TypeMismatch("a line is longer than the limit of 1 MiB") }
        let body: Value
        do {
            body = try Value(json: line.bytes)
        } catch {
            throw TypeMismatch("a line of standard output is not JSON (\(error)); write logs to standard error")
        }
        if let type = body["type"].text { return (type, body) }
        guard let id = body["id"].integer, id > 0, id <= state.withLock({ $0.lastID }) else {
            throw TypeMismatch("a line has neither a 'type' nor the 'id' of a request")
        }
        let error = body["error"]
        let outcome: Outcome = error.isKnown ? .failure(.failed(DeliveryError(wire: error))) : .success(body["result"])
        state.withLock { $0.waiting.removeValue(forKey: id) }?(outcome)
        return nil
    }

    /// Fails every request that waits, and all later ones.
    package func close(because reason: String) {
        let waiting = state.withLock { state in
            state.ending = state.ending ?? reason
            defer { state.waiting = [:] }
            return state.waiting.values
        }
        for finish in waiting { finish(.failure(.unanswered(reason))) }
    }

    private func begin(_ type: String, _ body: Fields, then finish: @escaping @Sendable (Outcome) -> Void) -> Int {
        let id = state.withLock { state in
            state.lastID += 1
            state.waiting[state.lastID] = finish
            return state.lastID
        }
        do {
            try notify(type, (["id": Value(id)] as Fields).merging(body))
        } catch {
            state.withLock { $0.waiting.removeValue(forKey: id) }?(.failure(.failed(error)))
        }
        return id
    }

    private func abandon(_ id: Int, _ type: String, after limit: Duration) -> RequestFailure {
        state.withLock { $0.waiting[id] = nil }
        try? notify("cancel", ["request": Value(id)])
        return .unanswered("no answer to '\(type)' within \(limit.text)")
    }

    private func put(_ body: Fields) throws(DeliveryError) {
        if let ending = state.withLock({ $0.ending }) { throw .retry(ending) }
        let line = Value.map(body).jsonBytes
        guard line.count <= Self.lineLimit else { throw .refused("it is longer than a plugin's limit of 1 MiB a line") }
        guard write(line + [10]) else { throw .retry("the plugin does not read its input") }
    }
}
