import DriverKit
import Glibc
import Networking

extension ChatDriver {
    public static let commands = [
        DriverCommand(
            "", summary: "Read a channel and write in it. With TEXT, write that and leave.",
            arguments: [
                Field("channel", .text, help: "A chat device.", required: true),
                Field("text", .text, help: "One message to write."),
            ],
            options: [
                Field("last", .integer(0...200), help: "How many earlier messages to show.", initial: 20),
                Field("follow", .bool, help: "Go on reading after the end of the input."),
            ]
        ) { arguments, context in
            try await ChatTerminal(arguments["channel"].description, context).run(arguments)
        }
    ]
}

/// `latch chat CHANNEL`: prints the channel's messages, and posts the lines of standard input.
private final class ChatTerminal: Sendable {
    private let routes: String
    private let context: any CommandContext
    private let lastShown = Locked(0)

    init(_ channel: String, _ context: any CommandContext) {
        (routes, self.context) = ("devices/\(channel.percentEncoded)/routes/", context)
    }

    func run(_ arguments: Fields) async throws {
        if let text = arguments["text"].text {
            let message = try await post(text)
            if context.wantsJSON { context.print(message.json) }
            return
        }
        let count = arguments["last"].integer ?? 0
        let earlier = try await context.call(
            "GET", routes + "history", query: ["limit": String(max(count, 1))], body: nil)
        for message in earlier["messages"].list ?? [] { show(message, silently: count == 0) }
        if context.isInteractive { context.note("Type a message and press Enter. Ctrl-D leaves.") }
        // Reading a line cannot be cancelled, so it runs apart and must not hold up an exit.
        let (news, ending) = (Wakeup(), Locked<Result<Void, any Error>?>(nil))
        Task {
            do {
                try await postInput(then: news)
                if arguments["follow"] != true { ending.withLock { $0 = .success(()) } }
            } catch {
                ending.withLock { $0 = .failure(error) }
            }
            news.raise()
        }
        while true {
            let end = ending.value
            try await showNew()
            if let end { return try end.get() }
            try await news.wait(atMost: .milliseconds(500))
        }
    }

    private func postInput(then news: Wakeup) async throws {
        while let line = await context.readLine(prompt: nil, secret: false) {
            if line.trimmed.isEmpty { continue }
            do { _ = try await post(line) } catch {
                guard context.isInteractive else { throw error }
                context.note("not sent: \(error)")
            }
            news.raise()
        }
    }

    private func post(_ text: String) async throws -> Value {
        let reply = try await context.call("POST", routes + "post", query: [:], body: ["text": .text(text)])
        if reply["heard"] == false {
            context.note(
                "no rule will react to this: '\(reply["message"]["author"])' is not on the channel's 'allow' list")
        }
        return reply["message"]
    }

    private func showNew() async throws {
        var page: Value
        repeat {
            page = try await context.call(
                "GET", routes + "history", query: ["after": String(lastShown.value)], body: nil)
            for message in page["messages"].list ?? [] { show(message) }
        } while page["more"] == true
    }

    private func show(_ message: Value, silently: Bool = false) {
        lastShown.withLock { $0 = message["id"].integer ?? $0 }
        guard !silently else { return }
        guard !context.wantsJSON else { return context.print(message.json) }
        let time = Instant(message["made"].description).map(Self.clock) ?? ""
        for line in message["text"].description.split(whereSeparator: \.isNewline) {
            context.print("\(time) <\(message["author"].description.printable)> \(line.printable)")
        }
    }

    private static func clock(_ instant: Instant) -> String {
        var (seconds, local) = (time_t(instant.milliseconds / 1000), tm())
        localtime_r(&seconds, &local)
        return "\(Int(local.tm_hour).padded(to: 2)):\(Int(local.tm_min).padded(to: 2))"
    }
}
