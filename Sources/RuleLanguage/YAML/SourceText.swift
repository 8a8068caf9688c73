import DriverKit

/// A place in a file as libyaml counts: from 0, and in Unicode scalars.
struct Mark: Equatable {
    private let packed: (line: Int32, column: Int32)

    init(line: Int, column: Int) { packed = (Int32(clamping: line), Int32(clamping: column)) }

    var line: Int { Int(packed.line) }
    var column: Int { Int(packed.column) }

    static func == (left: Mark, right: Mark) -> Bool { left.packed == right.packed }
}

/// A file's text in UTF-8, with no byte order mark.
final class SourceText {
    let path: String
    let bytes: [UInt8]

    init(path: String, bytes: [UInt8]) { (self.path, self.bytes) = (path, bytes) }

    /// Where each line is, without its break. The breaks are YAML 1.1's, so that the numbers agree with libyaml's.
    private(set) lazy var lines: [Range<Int>] = {
        var (lines, start, index) = ([Range<Int>](), 0, 0)
        while index < bytes.count {
            let length = breakLength(at: index)
            if length > 0 {
                lines.append(start..<index)
                start = index + length
            }
            index += max(1, length)
        }
        return lines + [start..<bytes.count]
    }()

    private(set) lazy var hasComments = bytes.contains(UInt8(ascii: "#"))

    /// The start of a line, cut short so that one endless line cannot make each look at it slow.
    func line(_ number: Int) -> [Unicode.Scalar] {
        guard lines.indices.contains(number) else { return [] }
        return Array(String(decoding: bytes[lines[number]].prefix(2048), as: UTF8.self).unicodeScalars)
    }

    /// What follows a mark on its line.
    func rest(after mark: Mark) -> String { String(scalars: line(mark.line).dropFirst(mark.column)) }

    func position(of mark: Mark) -> SourcePosition {
        SourcePosition(file: path, line: mark.line + 1, column: mark.column + 1)
    }

    func mark(atByte offset: Int) -> Mark {
        let line = lines.lastIndex { $0.lowerBound <= offset } ?? 0
        let before = bytes[lines[line].lowerBound..<min(offset, bytes.count)]
        return Mark(line: line, column: before.count { !UTF8.isContinuation($0) })
    }

    func byte(at mark: Mark) -> Int {
        guard lines.indices.contains(mark.line) else { return bytes.count }
        let starts = lines[mark.line].lazy.filter { !UTF8.isContinuation(self.bytes[$0]) }
        return starts.dropFirst(mark.column).first ?? lines[mark.line].upperBound
    }

    func replacing(line number: Int, with text: [Unicode.Scalar]) -> SourceText {
        var edited = bytes
        edited.replaceSubrange(lines[number], with: String(scalars: text).utf8)
        return SourceText(path: path, bytes: edited)
    }

    private func breakLength(at index: Int) -> Int {
        switch bytes[index] {
        case 0x0A: 1
        case 0x0D: bytes[index...].starts(with: [0x0D, 0x0A]) ? 2 : 1
        case 0xC2: bytes[index...].starts(with: [0xC2, 0x85]) ? 2 : 0
        case 0xE2:
            bytes[index...].starts(with: [0xE2, 0x80, 0xA8]) || bytes[index...].starts(with: [0xE2, 0x80, 0xA9]) ? 3 : 0
        default: 0
        }
    }
}

extension SourceText {
    /// Reads UTF-8 or UTF-16. Anything else is reported, since a guess at it would garble the texts that rules send.
    static func decode(_ file: SourceFile, report: Report) -> SourceText? {
        func refuse(_ message: String, fix: String = "save it as UTF-8") -> SourceText? {
            report.add(.error, in: SourceText(path: file.path, bytes: []), at: Mark(line: 0, column: 0), message) {
                fix
            }
            return nil
        }
        guard file.bytes.count <= SourceFile.sizeLimit else {
            return refuse("the file is larger than the limit of 16 MiB", fix: "split it into several files")
        }
        var decoder = TextDecoder()
        let bytes: [UInt8]
        do { bytes = try decoder.decode(file.bytes, isLast: true) } catch { return refuse(error.description) }
        let source = SourceText(path: file.path, bytes: bytes)
        guard String(validating: bytes, as: UTF8.self) == nil else { return source }
        let repaired = Array(String(decoding: bytes, as: UTF8.self).utf8)
        let mark = source.mark(atByte: zip(bytes, repaired).prefix(while: ==).count { _ in true })
        let readable = SourceText(path: file.path, bytes: repaired)
        report.add(.error, in: readable, at: mark, "the file is not UTF-8; it may be Latin-1 or Windows-1252") {
            "save it as UTF-8"
        }
        return readable
    }
}
