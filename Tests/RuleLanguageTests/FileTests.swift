import DriverKit
import Foundation
import TestSupport
import Testing

@testable import RuleLanguage

/// The ways in which editors save one text.
enum Saving: CaseIterable {
    case plain, byteOrderMark, crlf, cr, utf16, utf16BigEndian, utf16Unmarked, blankLines, noFinalNewline, markers

    func bytes(_ text: String) -> [UInt8] {
        let windows = text.replacing("\n", with: "\r\n")
        return switch self {
        case .plain: Array(text.utf8)
        case .byteOrderMark: Array(("\u{FEFF}" + text).utf8)
        case .crlf: Array(windows.utf8)
        case .cr: Array(text.replacing("\n", with: "\r").utf8)
        case .utf16: [0xFF, 0xFE] + windows.utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }
        case .utf16BigEndian: [0xFE, 0xFF] + text.utf16.flatMap { [UInt8($0 >> 8), UInt8($0 & 0xFF)] }
        case .utf16Unmarked: Array(Saving.utf16.bytes(text).dropFirst(2))
        case .blankLines: Array(text.replacing("\n", with: " \n\n").utf8)
        case .noFinalNewline: Array(text.utf8.dropLast())
        case .markers: Array("%YAML 1.2\n---\n\(text)...\n---\n".utf8)
        }
    }
}

private let accented = """
    devices:
      café: {driver: chat}
    rules:
      - name: Grüße
        when: {event: message, from: café}
        then: {send: say, to: café, with: {text: "¡{{ event.text }} 🌱!"}}

    """

@Test(arguments: Saving.allCases)
func aRuleFileMeansTheSameHoweverItIsSaved(saving: Saving) throws {
    let result = load(bytes: saving.bytes(accented))
    #expect(result.diagnostics == [] && result.ruleSet?.rules.map(\.name) == ["Grüße"])
    #expect(try result.ruleSet?.rules.first?.fingerprint == home(accented).rules[0].fingerprint)
}

@Test(arguments: [Saving.byteOrderMark, .crlf, .cr, .utf16])
func aFaultKeepsItsPlaceHoweverTheFileIsSaved(saving: Saving) {
    let faulty = accented.replacing("event.text", with: "event.txet")
    #expect(load(bytes: saving.bytes(faulty)).diagnostics.map(\.position.description) == ["home.yaml:6:57"])
}

@Test(arguments: Saving.allCases)
func secretsAreReadHoweverTheyAreSaved(saving: Saving) throws {
    let folder = try TemporaryFolder()
    try Data(saving.bytes("word: pässword\npin: 0012\n")).write(to: URL(fileURLWithPath: folder.path + "/secrets.yaml"))
    let rules = try home(
        "devices: {it: {driver: chat, key: !secret word, channel: !secret pin}}",
        secrets: SecretSource(folder: folder.path))
    #expect(rules.devices.last?.device.settings == ["key": "pässword", "channel": "0012"])
    #expect(rules.secrets == ["0012", "pässword"])
}

@Test(arguments: [
    ("mqtt://hub:1883", false), ("mqtt://a:b@hub", true), ("https://hub/T1", true), ("https://hub?k=1", true),
    ("hub:1883", true),
])
func aPlainAddressIsSecretOnlyByItsLoginPathOrQuery(address: String, isSecret: Bool) throws {
    let rules = try home("devices: {it: {driver: chat, key: '\(address)'}}")
    #expect(rules.secrets.contains(address) == isSecret)
}

@Test func otherEncodingsAreNamed() {
    #expect(
        load(bytes: Array("values: {a: caf".utf8) + [0xE9, 0x7D]).diagnostics.map(\.description) == [
            "home.yaml:1:16: error: the file is not UTF-8; it may be Latin-1 or Windows-1252; save it as UTF-8"
        ])
    #expect(load(bytes: [0xFF, 0xFE, 0, 0, 0x61, 0, 0, 0]).diagnostics.first?.message.includes("UTF-32") == true)
    #expect(load(bytes: [0xFF, 0xFE, 0x61]).diagnostics.first?.message.includes("damaged") == true)
}

@Test(arguments: ["", "\n", "# nothing yet\n", "---\n", "rules:\ndevices:\n"])
func anEmptyFileIsFine(text: String) { #expect(messages(text) == []) }

@Test func onlyTheDaemonResolvesSecrets() throws {
    let folder = try TemporaryFolder()
    try folder.write("topic.txt", "garden\r\n")
    let text = "devices: {it: {driver: tank, port: !env PORT, topic: !file topic.txt}}"
    #expect(try home(text).devices.last?.device.settings == ["port": .unknown, "topic": .unknown])
    let source = SecretSource(folder: folder.path, environment: ["PORT": "99"])
    #expect(try home(text, secrets: source).devices.last?.device.settings == ["port": 99, "topic": "garden"])
    let missing = load(text, secrets: SecretSource(folder: folder.path + "/none", environment: [:])).diagnostics
    #expect(missing.map(\.isMissingSecret) == [true, true])
}

@Test(arguments: ["port: hunter2", "port: \"hunter2", "port: 1\nport: hunter2", "hunter2", "port: *hunter2"])
func aFaultySecretIsNeverShown(store: String) throws {
    let folder = try TemporaryFolder()
    try folder.write("secrets.yaml", store)
    let faults = load("devices: {it: {driver: tank, port: !secret port}}", secrets: SecretSource(folder: folder.path))
    #expect(faults.diagnostics.count == 1 && !faults.diagnostics[0].described.json.includes("hunter2"))
}

@Test(arguments: [("a: 1\nport:\u{A0}2\n", "no-break space"), ("```\nport: 2\n```\n", "code fence")])
func aPastedSecretsFileGetsItsCause(store: String, cause: String) throws {
    let folder = try TemporaryFolder()
    try folder.write("secrets.yaml", store)
    let faults = load("devices: {it: {driver: tank, port: !secret port}}", secrets: SecretSource(folder: folder.path))
    #expect(faults.diagnostics.map { $0.description.includes(cause) } == [true])
}

@Test func aFolderGivesItsRuleFilesInOrder() throws {
    let folder = try TemporaryFolder()
    let others = ["secrets.yaml", ".hidden.yaml", "a.yaml~", "#a.yaml#", ".git/c.yaml", "plugins/p.yaml", "notes.md"]
    for name in ["b.yml", "a.yaml", "attic/c.YAML"] + others { try folder.write(name, "") }
    try FileManager.default.createSymbolicLink(atPath: folder.path + "/attic/loop", withDestinationPath: folder.path)
    let found = try HomeFiles.read(folder.path + "/").map { $0.path.dropFirst(folder.path.count + 1) }
    #expect(found == ["a.yaml", "attic/c.YAML", "b.yml"])
    for path in ["/missing", "/secrets.yaml"] {
        #expect(throws: HomeFileError.self) { try HomeFiles.read(folder.path + path) }
    }
}
