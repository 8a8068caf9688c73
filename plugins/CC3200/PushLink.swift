import DriverKit
import Networking

/// A board's push socket. The firmware handles one frame for each arrival of bytes, so frames are kept apart.
actor PushLink {
    nonisolated let stream: ByteStream
    private var lastActivity = ContinuousClock.now

    init(_ stream: ByteStream) { self.stream = stream }

    /// The board has just made a request, and reads no frames until that is over.
    func noteBusy() { lastActivity = .now }

    func waitForQuiet(_ pace: Duration) async throws {
        while ContinuousClock.now < lastActivity + pace { try await Task.sleep(until: lastActivity + pace) }
    }

    /// A frame ends in exactly one LF, and has no `time`, which would cost the board a flash write.
    func send(alert: String) throws {
        try send((["data": ["alert": .text(alert)]] as Value).json + "\n")
    }

    /// A heartbeat in two parts is two arrivals but one frame, so a board that is one frame behind catches up.
    func nudge(pace: Duration) async throws {
        try send("{")
        try await Task.sleep(for: pace)
        try send("}\n")
    }

    private func send(_ text: String) throws {
        lastActivity = .now
        try stream.enqueue(Array(text.utf8))
    }
}
