/// Named values in the order they were written. Equality ignores that order.
///
/// Lookup is linear, which beats hashing for the handful of fields that events and messages have.
public struct Fields: Sendable, RandomAccessCollection, ExpressibleByDictionaryLiteral {
    public typealias Element = (name: String, value: Value)

    @usableFromInline var entries: [Element]

    @inlinable public init() { entries = [] }

    /// Takes entries whose names the caller knows to be distinct, without searching for repeats.
    @inlinable public init(distinct entries: [Element]) { self.entries = entries }

    /// A repeated name keeps its first place and its last value.
    public init(_ entries: some Sequence<(String, Value)>) {
        self.init()
        for (name, value) in entries { self[name] = value }
    }

    public init(dictionaryLiteral elements: (String, Value)...) { self.init(elements) }

    @inlinable public var startIndex: Int { 0 }
    @inlinable public var endIndex: Int { entries.count }
    @inlinable public subscript(position: Int) -> Element { entries[position] }

    public var names: [String] { entries.map(\.name) }

    /// The value under a name; unknown if there is none. Assigning unknown keeps the name: see `remove`.
    @inlinable public subscript(name: String) -> Value {
        get { position(of: name).map { entries[$0].value } ?? .unknown }
        set {
            if let index = position(of: name) {
                entries[index].value = newValue
            } else {
                entries.append((name, newValue))
            }
        }
    }

    @inlinable public func has(_ name: String) -> Bool { position(of: name) != nil }

    @discardableResult
    public mutating func remove(_ name: String) -> Value? {
        position(of: name).map { entries.remove(at: $0).value }
    }

    /// These fields with `other` laid over them.
    public func merging(_ other: Fields) -> Fields {
        var merged = self
        for (name, value) in other { merged[name] = value }
        return merged
    }

    /// These fields without the unknown ones.
    public var known: Fields { Fields(distinct: entries.filter(\.value.isKnown)) }

    @inlinable func position(of name: String) -> Int? {
        for index in entries.indices where entries[index].name == name { return index }
        return nil
    }
}

extension Fields: Hashable {
    public static func == (left: Fields, right: Fields) -> Bool {
        guard left.count == right.count else { return false }
        if left.elementsEqual(right, by: { $0.name == $1.name }) {
            return left.elementsEqual(right) { $0.value == $1.value }
        }
        return left.sortedByName.elementsEqual(right.sortedByName) { $0.name == $1.name && $0.value == $1.value }
    }

    public func hash(into hasher: inout Hasher) {
        hasher.combine(entries.reduce(0) { $0 &+ $1.name.hashValue &* ($1.value.hashValue | 1) })
    }

    private var sortedByName: [Element] { entries.sorted { $0.name < $1.name } }
}

extension Fields: CustomStringConvertible {
    public var description: String { Value.map(self).json }
}
