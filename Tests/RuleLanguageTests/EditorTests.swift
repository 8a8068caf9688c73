import DriverKit
import Testing

@testable import RuleLanguage

private func adding(_ settings: Fields = ["driver": "board"], to text: String) throws -> String {
    let file = try HomeEditor.adding(device: "new", settings: settings, to: [SourceFile(path: "a", text: text)])
    return String(decoding: file.bytes, as: UTF8.self)
}

private func removing(_ name: String, from text: String) throws -> String {
    String(
        decoding: try HomeEditor.removing(device: name, from: [SourceFile(path: "a", text: text)]).bytes, as: UTF8.self)
}

@Test(arguments: [
    "devices:\n    a:\n        driver: chat  # mine\n¶    new: {driver: board}\n¶\n# Rules\nrules: []\n",
    "devices:\r\n  a: {driver: chat}\r\n¶  new: {driver: board}\r\n¶",
    "devices:\n  a: {driver: chat}¶\n  new: {driver: board}¶",
    "devices:\n  a:\n    label: |\n      Two\n      lines\n¶  new: {driver: board}\n¶rules: []\n",
    "devices:  # none yet\n¶  new: {driver: board}\n¶rules: []\n", "devices: {¶new: {driver: board}¶}\n",
    "devices: {é: {driver: chat}¶, new: {driver: board}¶}  # flow\n",
    "\u{FEFF}devices:\n¶  new: {driver: board}\n¶",
])
func addingAndRemovingChangeOnlyTheMarkedText(marked: String) throws {
    let parts = marked.pieces(around: "¶")
    #expect(try adding(to: parts[0] + parts[2]) == parts.joined())
    #expect(try removing("new", from: parts.joined()) == parts[0] + parts[2])
}

@Test(arguments: ["", "rules: []", "{rules: []}\n", "rules: []\n...\n", "devices: ~\n", "x-a: &a {}\ndevices: *a\n"])
func aDeviceCanBeAddedToAnyFile(text: String) throws {
    let edited = try adding(to: text)
    #expect(try home(edited).devices.last?.name == "new" && edited.hasPrefix(text))
}

@Test(arguments: ["a: b", "#1", "null", "007", "\"}\nrules: x", "back\\slash", "{{ x }}", "é\u{2028}\u{85}\u{7F}", ""])
func aSettingStaysTheTextThatItWas(label: String) throws {
    #expect(try home(adding(["driver": "board", "label": .text(label)], to: "")).devices.last?.label == label)
}

@Test func aFileKeepsItsEncoding() throws {
    let file = SourceFile(path: "a", bytes: Saving.utf16.bytes("devices:\n"))
    let edited = try HomeEditor.adding(device: "new", settings: ["driver": "board"], to: [file])
    #expect(edited.bytes == Saving.utf16.bytes("devices:\n  new: {driver: board}\n"))
}

@Test func aDeviceJoinsOthersOfItsDriver() throws {
    let files = [SourceFile(path: "a", text: "devices: {a: {driver: chat}}"), Sample.devices]
    #expect(try HomeEditor.adding(device: "new", settings: ["driver": "board"], to: files).path == "devices.yaml")
}

@Test func theFirstOfSeveralIsRemoved() throws {
    #expect(try removing("a", from: "devices: {a: {}, b: {}}") == "devices: {b: {}}")
    #expect(try removing("a", from: "devices:\n  a:\n    x: 1\n  # b\n  b: {}\n") == "devices:\n  # b\n  b: {}\n")
}

@Test func anEditThatWouldDoHarmIsRefused() {
    #expect(throws: HomeFileError.self) { try adding(to: "devices: {new: {}}") }
    #expect(throws: HomeFileError.self) { try adding(to: "devices: {a: ") }
    #expect(throws: HomeFileError.self) { try HomeEditor.adding(device: "a: b", settings: [:], to: [Sample.devices]) }
    #expect(throws: HomeFileError.self) { try removing("a", from: "devices:\n  a: &a {}\n  b: *a\n") }
    #expect(throws: HomeFileError.self) { try removing("b", from: "devices: {a: {}}") }
}
