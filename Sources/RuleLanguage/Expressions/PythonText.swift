import DriverKit

/// Values as Python writes them, which is what Home Assistant's templates print and read back.
package enum PythonText {
    package static let words: [String: Value] = ["True": true, "False": false, "None": .unknown]

    /// Python's `str`. A whole number has no `.0`, since Latch has only one kind of number.
    package static func printing(_ value: Value) -> String {
        switch value {
        case .unknown: "None"
        case .bool(let isTrue): isTrue ? "True" : "False"
        case .list(let items): "[\(items.map(member).joined(separator: ", "))]"
        case .map(let fields): "{\(fields.map { "\(quoted($0.name)): \(member($0.value))" }.joined(separator: ", "))}"
        case .number, .text, .duration, .time, .instant: value.description
        }
    }

    /// A number or one of the `words` as such, and any other text without the white space at its ends.
    package static func reading(_ text: String) -> Value {
        let bare = text.trimmed
        return words[bare] ?? bare.plainNumber.map(Value.number) ?? .text(bare)
    }

    private static func member(_ value: Value) -> String { value.text.map(quoted) ?? printing(value) }

    private static func quoted(_ text: String) -> String {
        let scalars = text.unicodeScalars
        let quote: Unicode.Scalar = scalars.contains("'") && !scalars.contains("\"") ? "\"" : "'"
        let escapes: [Unicode.Scalar: String] = [
            quote: "\\\(quote)", "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t",
        ]
        return "\(quote)\(scalars.map { escapes[$0] ?? String($0) }.joined())\(quote)"
    }
}

extension String {
    /// The number that it spells in plain decimals. Not `007`, `1e3` or more digits than a number can keep.
    package var plainNumber: Double? {
        let unsigned = utf8.dropFirst(hasPrefix("-") || hasPrefix("+") ? 1 : 0)
        let whole = unsigned.prefix(while: \.isASCIIDigit)
        guard unsigned.allSatisfy({ $0.isASCIIDigit || $0 == UInt8(ascii: ".") }), whole.count <= 15,
            whole.count <= 1 || whole.first != UInt8(ascii: "0")
        else { return nil }
        return Double(self)
    }
}
