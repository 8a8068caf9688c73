import DriverKit
import YAML

/// Collects the diagnostics of one load, so that checking can go on after a fault.
final class Report {
    static let limit = 1000

    private(set) var errorCount = 0
    var mask = SecretMask()
    /// Text that was cut out to get past a syntax error. A name declared there is not reported as unknown.
    var unreadText = ""
    private var diagnostics: [Diagnostic] = []
    /// An alias or a `for_each` meets the same fault many times.
    private var seen = Set<String>()

    func error(_ node: Node, _ message: String, fix: @autoclosure () -> String? = nil) {
        add(.error, at: node, message, fix: fix)
    }

    func warning(_ node: Node, _ message: String, fix: String) { add(.warning, at: node, message) { fix } }

    /// Points at part of a scalar; `range` counts the Unicode scalars of its text.
    func error(_ node: Node, range: Range<Int>, _ message: String, fix: @autoclosure () -> String?) {
        add(.error, at: node, range: range, message, fix: fix)
    }

    func warning(_ node: Node, range: Range<Int>, _ message: String, fix: String) {
        add(.warning, at: node, range: range, message) { fix }
    }

    func missingSecret(_ node: Node, _ message: String, fix: String) {
        let count = diagnostics.count
        error(node, message, fix: fix)
        if diagnostics.count > count { diagnostics[count].isMissingSecret = true }
    }

    /// Reports a second use of a name, with the place of the first.
    @discardableResult
    func claim(_ name: String, at node: Node, as role: String, in taken: inout [String: Node]) -> Bool {
        guard let first = taken[name] else {
            taken[name] = node
            return true
        }
        error(node, "\(name.quoted) is already \(role) at \(first.position)", fix: "rename or remove one of the two")
        return false
    }

    func mayBeUnread(_ name: String) -> Bool { !unreadText.isEmpty && unreadText.includes(name + ":") }

    private func add(
        _ severity: Diagnostic.Severity, at node: Node, range: Range<Int>? = nil, _ message: String, fix: () -> String?
    ) {
        guard node.form != .broken, !node.tree.damagedLines.contains(node.start.line) else {
            errorCount += severity == .error ? 1 : 0
            return
        }
        let (mark, length) = diagnostics.count < Self.limit ? node.place(of: range) : (node.start, 1)
        add(severity, in: node.tree.source, at: mark, length: length, message, fix: fix)
    }

    func add(
        _ severity: Diagnostic.Severity, in source: SourceText, at mark: Mark, length: Int = 1, _ message: String,
        fix: () -> String?
    ) {
        errorCount += severity == .error ? 1 : 0
        // The first error is always kept, even after a flood of warnings.
        guard diagnostics.count <= Self.limit || (severity == .error && errorCount == 1) else { return }
        let position = source.position(of: mark)
        guard seen.insert("\(position) \(message)").inserted else { return }
        let line = source.line(mark.line)
        // Searching thousands of names for a near miss is slow, and nobody reads that far.
        let fix =
            severity == .error ? Self.invisibleCharacter(in: line) ?? (diagnostics.count < 200 ? fix() : nil) : fix()
        diagnostics.append(
            Diagnostic(
                severity, at: position, length: length,
                message: diagnostics.count == Self.limit
                    ? "more than \(Self.limit) faults; the rest are not shown" : message.printable,
                fix: fix?.printable, sourceLine: String(scalars: line)))
    }

    /// In the order of the files and of their lines, with secrets masked.
    var sorted: [Diagnostic] {
        diagnostics.map(mask.applied).sorted {
            ($0.position.file, $0.position.line, $0.position.column)
                < ($1.position.file, $1.position.line, $1.position.column)
        }
    }

    /// Text pasted from a web page is the likeliest cause of a fault on a line that looks right.
    static func invisibleCharacter(in line: [Unicode.Scalar]) -> String? {
        guard let index = line.firstIndex(where: "\u{A0}\u{202F}\u{200B}\u{FEFF}".unicodeScalars.contains) else {
            return nil
        }
        let name = line[index].properties.isWhitespace ? "a no-break space" : "an invisible character"
        return
            "column \(index + 1) holds \(name) (U+\(String(line[index].value, radix: 16, uppercase: true))); retype it"
    }
}
