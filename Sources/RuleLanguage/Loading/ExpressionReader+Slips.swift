import DriverKit

// YAML that is valid, but not what the person meant to write.
extension ExpressionReader {
    func reportsUnquotedComprehension(_ node: Node) -> Bool {
        guard node.form == .list, node.isBracketed, let first = node.children.first, first.isUnquoted,
            first.text.includes(" for "), first.text.includes(" in ")
        else { return false }
        report.error(node, "YAML reads this expression as a list of its own", fix: "put it in quotes, brackets and all")
        return true
    }

    /// Finds `volume: loud` and `text: event.text`. The second is valid text, and so only draws a warning.
    func reportsMissingBraces(_ node: Node, as type: ValueType, named name: String) -> Bool {
        guard node.isUnquoted, node.tag == nil, type != .device else { return false }
        let root = String(node.text.prefix { $0 != "." })
        let field = String(node.text.dropFirst(root.count + 1))
        guard variables[root] != nil || names.constants[root] != nil || names.manifests[root]?.state[field] != nil
        else { return false }
        let fix = "to use its value, write \"{{ \(node.text) }}\""
        guard (try? type.read(node.text)) == nil else {
            if field.isName { report.warning(node, "this is taken as text", fix: fix + "; for the text, quote it") }
            return false
        }
        report.error(node, "'\(name)' must be \(type), not \(node.text.quoted)", fix: fix)
        return true
    }

    func warnOfComment(after node: Node) {
        guard node.isUnquoted, !node.isBlank, node.tree.source.hasComments else { return }
        let rest = node.tree.source.rest(after: node.end)
        guard rest.hasPrefix(" #"), rest.dropFirst(2).first?.isWhitespace == false else { return }
        report.warning(
            node, "# starts a comment, so the text ends before it", fix: "put the text in quotes, or a space after #")
    }
}
