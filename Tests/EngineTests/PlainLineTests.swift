import DriverKit
import TestSupport
import Testing

@testable import Simulation

@Suite struct PlainLineTests {
    @Test func theUsualLineTakesTheShortcut() throws {
        let line = Array(
            #"{"at": "2026-06-01T08:00:00Z", "from":"é🌱", "with": {"a": -20.15, "b": 0, "c": true, "d": null}}"#.utf8)
        #expect(PlainLine.value(of: line[...]) == (try Value(json: line)))
    }

    @Test func whateverItTakesIsWhatJanssonGives() {
        var (random, taken) = (SeededGenerator(seed: 1), 0)
        let alphabet = Array(#"{}[]",:. -+\eE0123456789abtn"#.utf8) + [0, 9, 0x7F, 0x80, 0xC3, 0xED, 0xFF]
        for _ in 0..<5000 {
            let number =
                "\(Int.random(in: -9_999_999...9_999_999, using: &random)).\(Int.random(in: 0...9_999_999, using: &random))"
            var line = Array(#"{"a": "é🌱", "b": {"a": \#(number), "b": 0, "t": true, "n": null}, "e": {}}"#.utf8)
            for _ in 0..<Int.random(in: 0...2, using: &random) {
                let place = Int.random(in: line.indices, using: &random)
                let removed = Int.random(in: 0...1, using: &random)
                line.replaceSubrange(
                    place..<place + removed,
                    with: alphabet[Int.random(in: alphabet.indices, using: &random)...].prefix(
                        .random(in: 0...1, using: &random)))
            }
            guard let value = PlainLine.value(of: line[...]) else { continue }
            taken += 1
            #expect(value == (try? Value(json: line)), "\(String(decoding: line, as: UTF8.self))")
        }
        #expect(taken > 1000)
    }
}
