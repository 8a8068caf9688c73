import DriverKit

/// The nodes of one file. They lie in two arrays, so that the memory goes back to the system in one piece.
final class YAMLTree {
    struct Record {
        var text = ""
        var start: Mark
        var end: Mark
        /// Into `links`. A map's keys and values alternate, with merge keys applied.
        var children: Range<Int32> = 0..<0
        /// How many nodes it stands for once aliases are followed.
        var weight: Int32 = 1
        var height: UInt8 = 0
        var form: Node.Form
        /// For a scalar: without quotes. For a list or map: in brackets.
        var isPlain = false
        var tag: SecretTag?
    }

    /// As the person wrote it, before any repair.
    let source: SourceText
    var records: [Record] = []
    var links: [Int32] = []
    var roots: [Int32] = []
    /// Lines that had a syntax error. Whatever else seems wrong with them is not reported.
    var damagedLines = Set<Int>()

    init(source: SourceText) { self.source = source }

    var documents: [Node] { roots.map { Node(tree: self, index: Int($0)) } }
}

enum SecretTag: String {
    case env = "!env"
    case file = "!file"
    case secret = "!secret"
}

/// A piece of YAML and its place. A scalar is only ever text: the field that it is read for decides its type.
struct Node {
    enum Form {
        case scalar, list, map
        /// Already reported as unreadable.
        case broken
    }

    typealias Entry = (key: Node, value: Node)

    let tree: YAMLTree
    let index: Int

    var form: Form { tree.records[index].form }
    /// Empty unless it is a scalar.
    var text: String { tree.records[index].text }
    var start: Mark { tree.records[index].start }
    var end: Mark { tree.records[index].end }
    var weight: Int { Int(tree.records[index].weight) }
    var tag: SecretTag? { tree.records[index].tag }
    var isUnquoted: Bool { form == .scalar && tree.records[index].isPlain }
    var isBracketed: Bool { form != .scalar && tree.records[index].isPlain }
    var position: SourcePosition { tree.source.position(of: start) }

    /// Nothing was written.
    var isBlank: Bool { isUnquoted && tag == nil && text.isEmpty }
    var isNull: Bool { isUnquoted && tag == nil && (text.isEmpty || text == "~" || text == "null") }

    var children: [Node] { tree.records[index].children.map(child) }

    /// Wherever a list is wanted, one item may stand alone.
    var items: [Node] { form == .list ? children : isNull || form == .broken ? [] : [self] }

    var entries: [Entry] {
        guard form == .map else { return [] }
        let links = tree.records[index].children
        return (0..<Int32(links.count / 2)).map {
            (child(links.lowerBound + 2 * $0), child(links.lowerBound + 2 * $0 + 1))
        }
    }

    subscript(key: String) -> Node? { entry(key)?.value }

    func entry(_ key: String) -> Entry? {
        guard form == .map else { return nil }
        let links = tree.records[index].children
        let found = stride(from: links.lowerBound, to: links.upperBound, by: 2).first { child($0).text == key }
        return found.map { (child($0), child($0 + 1)) }
    }

    func isWritten(like other: Node) -> Bool {
        form == other.form && tag == other.tag && text == other.text
            && children.elementsEqual(other.children) { $0.isWritten(like: $1) }
    }

    private func child(_ link: Int32) -> Node { Node(tree: tree, index: Int(tree.links[Int(link)])) }

    /// Where to point for this node or for a range of its text.
    func place(of range: Range<Int>?) -> (mark: Mark, length: Int) {
        let whole = start.line == end.line ? end.column - start.column : children.first?.text.count ?? 1
        guard let range, !text.isEmpty else { return (start, max(1, whole)) }
        // Quotes, escapes and folded lines stand between the text and the file, so the two are matched up by what
        // is visible in both.
        let scalars = Array(text.unicodeScalars)
        let target = min(range.lowerBound, scalars.count - 1)
        var wanted = scalars[...target].filter { !$0.properties.isWhitespace }[...]
        for number in start.line...max(start.line, min(end.line, start.line + 200)) {
            let line = tree.source.line(number)
            for column in line.indices.dropFirst(number > start.line ? 0 : start.column + (isUnquoted ? 0 : 1))
            where line[column] == wanted.first {
                wanted.removeFirst()
                guard wanted.isEmpty else { continue }
                return (Mark(line: number, column: column + range.lowerBound - target), max(1, range.count))
            }
        }
        return (start, max(1, whole))
    }
}
