/// What a device has sent. It is decoded and parsed at most once, however many fields, events and devices read it.
package final class DevicePayload {
    private static let byteOrderMark = TextDecoder.Encoding.utf8.mark

    private let bytes: [UInt8]

    package init(_ bytes: [UInt8]) { self.bytes = bytes }

    /// A form or a query, as the JSON that says the same.
    package init(document: Value) {
        bytes = document.jsonBytes
        self.document = .success(document)
    }

    /// UTF-8, repaired, without a byte order mark or the zeros that end a C string.
    package private(set) lazy var text = Self.text(of: bytes)

    /// The JSON object or list, or why there is none.
    package private(set) lazy var document: Result<Value, TypeMismatch> = parse()

    package var isBlank: Bool { opening.isEmpty }

    /// Whether it starts with a bracket, as JSON does and as some plain text does too.
    package var opensWithBracket: Bool { opening.first == UInt8(ascii: "{") || opening.first == UInt8(ascii: "[") }

    /// Whether it starts as only JSON does.
    var isMeantAsJSON: Bool { opensWithBracket && "\"{".utf8.contains(opening.last ?? 0) && opening.count == 2 }

    /// The payload as one value of a type that has yet to be checked.
    func bareValue(for type: ValueType) -> Value {
        if opening.first == UInt8(ascii: "\""), let quoted = try? Value(deviceJSON: bytes) { return quoted }
        let bare = text.trimmed
        guard type == .any, let guess = try? type.read(bare) else { return .text(bare) }
        return guess
    }

    static func text(of bytes: [UInt8]) -> String {
        var content = bytes.dropFirst(bytes.starts(with: byteOrderMark) ? byteOrderMark.count : 0)
        while content.last == 0 { content.removeLast() }
        return String(decoding: content, as: UTF8.self)
    }

    /// The first two bytes that are not white space.
    private lazy var opening: [UInt8] = {
        var found: [UInt8] = []
        for byte in text.utf8 where byte > UInt8(ascii: " ") {
            found.append(byte)
            if found.count == 2 { break }
        }
        return found
    }()

    private func parse() -> Result<Value, TypeMismatch> {
        guard opensWithBracket else { return .failure(TypeMismatch("it is not a JSON object")) }
        do {
            return .success(try Value(deviceJSON: bytes))
        } catch {
            return .failure(TypeMismatch(error.description))
        }
    }
}
