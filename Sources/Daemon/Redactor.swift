import DriverKit
import Engine
import Glibc

/// Takes the home's secrets out of text that is about to be logged, journalled or returned.
struct Redactor: Sendable {
    /// Longest first, so that a secret which contains another goes whole.
    private let secrets: [String]
    private let written: [String]

    /// A value of fewer than four bytes would match ordinary words, and so be given away by what is missing.
    init(_ secrets: [String]) {
        written = secrets
        // Traces show text as JSON.
        let escaped = secrets.map { String(Value.text($0).json.dropFirst().dropLast()) }
        self.secrets = Set(secrets + escaped).filter { $0.utf8.count >= 4 }.sorted { $0.utf8.count > $1.utf8.count }
    }

    var isEmpty: Bool { secrets.isEmpty }

    func adding(_ more: [String]) -> Redactor { Redactor(Array(Set(written + more))) }

    func redact(_ text: String) -> String {
        let isCut = !isEmpty && strstr(text, "…") != nil
        return secrets.reduce(text) { text, secret in
            // Where a long value was cut short, the start of a secret may be all that is left.
            let remains =
                isCut ? secret.indices.prefix(200).dropFirst(4).reversed().map { String(secret[..<$0]) + "…" } : []
            return ([secret] + remains).reduce(text) { text, part in
                guard text.utf8.count >= part.utf8.count, strstr(text, part) != nil else { return text }
                return String(
                    decoding: Array(text.utf8).replacing(Array(part.utf8), with: Array("[secret]".utf8)), as: UTF8.self)
            }
        }
    }

    func redact(_ value: Value) -> Value {
        switch value {
        case _ where isEmpty: value
        case .text(let text): .text(redact(text))
        case .list(let values): .list(values.map(redact))
        case .map(let fields): .map(Fields(distinct: fields.map { (redact($0.name), redact($0.value)) }))
        default: value
        }
    }

    func redact(_ fields: Fields) -> Fields { Fields(distinct: fields.map { ($0.name, redact($0.value)) }) }

    func redact(_ error: DeliveryError) -> DeliveryError {
        DeliveryError(error.kind, redact(error.reason), retryAfter: error.retryAfter)
    }

    func redact(_ record: Record) -> Record {
        var record = record
        switch record.kind {
        case .event(var event, let isDerived):
            event.fields = redact(event.fields)
            record.kind = .event(event, isDerived: isDerived)
        case .command(.send(let message, let device, let arguments)):
            record.kind = .command(.send(message, to: device, arguments: redact(arguments)))
        case .command(.run(let script, let arguments)):
            record.kind = .command(.run(script: script, arguments: redact(arguments)))
        case .fired(let text): record.kind = .fired(redact(text))
        case .skipped(let cause, let text): record.kind = .skipped(cause, redact(text))
        case .note(let text): record.kind = .note(redact(text))
        case .ended(let ending, let reason): record.kind = .ended(ending, reason: redact(reason))
        case .problem(let text): record.kind = .problem(redact(text))
        case .queued(let envelope): record.kind = .queued(redact(envelope))
        case .delivered(let envelope, let answer): record.kind = .delivered(redact(envelope), answer: redact(answer))
        case .attemptFailed(let envelope, let error): record.kind = .attemptFailed(redact(envelope), redact(error))
        case .failed(let envelope, let reason): record.kind = .failed(redact(envelope), reason: redact(reason))
        case .dropped(let envelope): record.kind = .dropped(redact(envelope))
        case .command, .lifecycle, .clockJumped: break
        }
        return record
    }

    private func redact(_ envelope: Envelope) -> Envelope {
        var envelope = envelope
        envelope.message.arguments = redact(envelope.message.arguments)
        return envelope
    }
}
