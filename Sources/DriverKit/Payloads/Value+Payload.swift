extension Value {
    /// Reads JSON as small devices write it: a bare `NaN` or `inf`, which JSON does not have, is unknown.
    public init(deviceJSON bytes: [UInt8]) throws(JSONError) {
        do {
            self = try Value(json: bytes)
        } catch {
            guard let mended = try? Value(json: Self.replacingNonNumbers(in: bytes)) else { throw error }
            self = mended
        }
    }

    /// Whether this is how a device says that it has no reading.
    public var isNoReading: Bool {
        guard let text else { return !isKnown }
        let word = text.trimmed.lowercased()
        return Self.nonNumbers.contains(word) || ["", "none", "null", "unknown", "unavailable"].contains(word)
    }

    /// What lies at a path of keys and list positions, where `*` is the first member that has the rest. Nil if there
    /// is nothing there, and unknown if there is a `null`.
    public func member(at path: ArraySlice<String>) -> Value? {
        guard let step = path.first else { return self }
        switch self {
        case .map(let fields) where step == "*":
            return fields.lazy.compactMap { $0.value.member(at: path.dropFirst()) }.first
        case .map(let fields):
            return fields.position(of: step).flatMap { fields[$0].value.member(at: path.dropFirst()) }
        case .list(let items):
            guard let index = Int(step), items.indices.contains(index) else { return nil }
            return items[index].member(at: path.dropFirst())
        default: return nil
        }
    }

    /// The steps of a path written as `ENERGY.Power`, `$.list[0].name` or, for the whole, `$`.
    public static func steps(ofPath path: String) -> [String] {
        let steps = path.split { ".[]".contains($0) }.map(String.init)
        return steps.first == "$" ? Array(steps.dropFirst()) : steps
    }

    /// The bytes of a message's payload: text as it is, a map or a list as JSON.
    public var payload: [UInt8] {
        switch self {
        case .map, .list: jsonBytes
        case .unknown: []
        default: Array(description.utf8)
        }
    }

    private static let nonNumbers = ["nan", "-nan", "inf", "-inf", "infinity", "-infinity", "ovf"]

    private static func replacingNonNumbers(in bytes: [UInt8]) -> [UInt8] {
        var (result, word, inText, escaped) = ([UInt8](), [UInt8](), false, false)
        for byte in bytes {
            if !inText, (byte | 0x20) &- UInt8(ascii: "a") < 26 || byte == UInt8(ascii: "-") {
                word.append(byte)
                continue
            }
            if !word.isEmpty {
                let isNonNumber = nonNumbers.contains(String(decoding: word, as: UTF8.self).lowercased())
                result += isNonNumber ? Array("null".utf8) : word
                word = []
            }
            result.append(byte)
            if byte == UInt8(ascii: "\""), !escaped { inText.toggle() }
            escaped = inText && !escaped && byte == UInt8(ascii: "\\")
        }
        return result + word
    }
}
