extension Duration {
    /// The longest duration that input may name: a hundred years. Sums of such never overflow.
    public static let longest = Duration.seconds(100 * 36_525 * 864)

    /// Whole milliseconds, clamped far inside the range of `Int64`.
    public var milliseconds: Int64 {
        let (seconds, attoseconds) = components
        return Swift.min(Swift.max(seconds, -(1 << 48)), 1 << 48) * 1000 + attoseconds / 1_000_000_000_000_000
    }

    public var seconds: Double { Double(milliseconds) / 1000 }

    /// Nil for NaN and for anything past `longest`, where `Duration.seconds(_:)` would trap.
    public init?(checkedSeconds seconds: Double) {
        guard abs(seconds) <= Self.longest.seconds else { return nil }
        self = .milliseconds(Int64((seconds * 1000).rounded()))
    }

    /// Reads `250ms`, `1h30m`, `1.5h`, `5 min` or `2 days`. Every number needs a unit.
    public init?(_ text: String) {
        var rest = Substring(text.trimmed.lowercased())
        guard !rest.isEmpty else { return nil }
        var total = 0.0
        while !rest.isEmpty {
            let digits = rest.prefix { $0.isASCII && ($0.isNumber || $0 == ".") }
            rest = rest.dropFirst(digits.count).drop(while: \.isWhitespace)
            let unit = rest.prefix(while: \.isLetter)
            rest = rest.dropFirst(unit.count).drop(while: \.isWhitespace)
            guard let number = Double(digits), let scale = Self.seconds(inUnit: unit) else { return nil }
            total += number * scale
        }
        self.init(checkedSeconds: total)
    }

    /// The form that rule files use, such as `1h30m` or `250ms`.
    public var text: String {
        var left = abs(milliseconds)
        guard left > 0 else { return "0s" }
        var text = self < .zero ? "-" : ""
        for (size, unit): (Int64, String) in [
            (86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms"),
        ]
        where left >= size {
            text += "\(left / size)\(unit)"
            left %= size
        }
        return text
    }

    private static func seconds(inUnit unit: Substring) -> Double? {
        switch unit {
        case "ms", "msec", "millisecond", "milliseconds": 0.001
        case "s", "sec", "secs", "second", "seconds": 1
        case "m", "min", "mins", "minute", "minutes": 60
        case "h", "hr", "hrs", "hour", "hours": 3600
        case "d", "day", "days": 86_400
        case "w", "week", "weeks": 604_800
        default: nil
        }
    }
}
