extension Value {
    /// A form that survives JSON whole: durations, times and instants, which JSON would turn into text, become
    /// one-key maps such as `{"$duration": 5000}`. A real map that could pass for one is wrapped in `$map`.
    public var tagged: Value {
        switch self {
        case .unknown, .bool, .number, .text: return self
        case .duration(let length): return ["$duration": .number(Double(length.milliseconds))]
        case .time(let time): return ["$time": Value(time.seconds)]
        case .instant(let instant): return ["$instant": .number(Double(instant.milliseconds))]
        case _ where isPlain: return self
        case .list(let values): return .list(values.map(\.tagged))
        case .map(let fields):
            let inner = Value.map(Fields(distinct: fields.map { ($0.name, $0.value.tagged) }))
            return fields.looksTagged ? ["$map": inner] : inner
        }
    }

    /// Undoes `tagged`.
    public var untagged: Value {
        if let list { return .list(list.map(\.untagged)) }
        guard var fields = map else { return self }
        if fields.count == 1 {
            switch (fields[0].name, fields[0].value.integer) {
            case ("$duration", let count?): return .duration(.milliseconds(count))
            case ("$time", let count?): return .time(TimeOfDay(seconds: count))
            case ("$instant", let count?): return .instant(Instant(milliseconds: Int64(count)))
            case ("$map", _): fields = fields[0].value.map ?? fields
            default: break
            }
        }
        return .map(Fields(distinct: fields.map { ($0.name, $0.value.untagged) }))
    }

    /// Whether nothing in it needs a tag, which is the common case and then costs no copy.
    private var isPlain: Bool {
        switch self {
        case .unknown, .bool, .number, .text: true
        case .duration, .time, .instant: false
        case .list(let values): values.indices.allSatisfy { values[$0].isPlain }
        case .map(let fields): !fields.looksTagged && fields.indices.allSatisfy { fields.entries[$0].value.isPlain }
        }
    }
}

extension Fields {
    fileprivate var looksTagged: Bool { count == 1 && entries[0].name.utf8.first == UInt8(ascii: "$") }
}
