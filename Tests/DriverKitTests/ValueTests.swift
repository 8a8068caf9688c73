import DriverKit
import Testing

@Suite struct ValueTests {
    @Test func aLargeMapIsAcceptedInItsOrder() throws {
        let numbers = Fields(distinct: (0..<50_000).map { (index: Int) in ("key\(index)", Value(index)) })
        let texts = try #require(try ValueType.map(.text).accept(.map(numbers)).map)
        #expect(texts.names == numbers.names && texts["key49999"] == "49999")
    }

    @Test(
        arguments: [
            ("250ms", "250ms"), ("90s", "1m30s"), ("1.5h", "1h30m"), ("5 min", "5m"), ("2 Days", "2d"), ("5", nil),
            ("12:34", nil), ("-1s", nil),
            ("1e9s", nil), ("36525d", "36525d"), ("36526d", nil), ("", nil),
        ] as [(String, String?)])
    func durationsNeedUnits(text: String, expected: String?) { #expect(Duration(text)?.text == expected) }

    @Test(
        arguments: [
            ("7:30", "07:30"), ("07:30:15", "07:30:15"), ("7:30pm", "19:30"), ("12am", "00:00"), ("12:05 PM", "12:05"),
            ("25:00", nil),
            ("13pm", nil), ("7:60", nil), ("730", nil),
        ] as [(String, String?)])
    func timesOfDay(text: String, expected: String?) { #expect(TimeOfDay(text)?.description == expected) }

    @Test(
        arguments: [
            ("2026-06-01T10:00:00+02:00", "2026-06-01T08:00:00Z"),
            ("2024-02-29 23:59:59.250Z", "2024-02-29T23:59:59.250Z"),
            ("1969-12-31T23:59:59Z", "1969-12-31T23:59:59Z"), ("2026-02-29T00:00:00Z", nil),
            ("2026-06-01T08:00:00", nil),
        ] as [(String, String?)])
    func instantsNameTheirOffset(text: String, expected: String?) { #expect(Instant(text)?.description == expected) }

    @Test(
        arguments: [
            (.text, "0000", "0000"), (.text, "off", "off"), (.bool, "Off", false), (.bool, "2", nil),
            (.number, "24.10", 24.1), (.number, "nan", nil),
            (.number, "0x10", nil), (.number, "1e999", nil), (.integer(0...100), "101", nil), (.integer, "1.5", nil),
            (.any, "12", 12),
            (.any, "1685E6", "1685E6"), (.choice(["on"]), "On", nil),
        ] as [(ValueType, String, Value?)])
    func theTypeDecidesWhatAScalarIs(type: ValueType, text: String, expected: Value?) {
        #expect((try? type.read(text)) == expected)
    }

    @Test func computedTextNeverBecomesANumberOrABool() {
        #expect(throws: TypeMismatch.self) { try ValueType.number.accept("12") }
        #expect(throws: TypeMismatch.self) { try ValueType.bool.accept("true") }
    }

    @Test func theTaggedFormSurvivesJSONWhole() throws {
        let value: Value = [
            "text": "\"\\\n\u{0}\u{7F}é🌱", "numbers": [21.1, -0.5, 1e300, 9_007_199_254_740_992], "none": .unknown,
            "length": .duration(.seconds(90)),
            "time": .time(TimeOfDay(seconds: 60)), "then": .instant(Instant(milliseconds: -1)),
            "impostor": ["$duration": 5],
        ]
        #expect(try Value(json: value.tagged.json).untagged == value)
        #expect(Value.list([21.1, 3]).json == "[21.1,3]")
    }

    @Test(arguments: [(64, true), (65, false), (100_000, false)])
    func jsonNestsToSixtyFour(depth: Int, isRead: Bool) {
        #expect(
            ((try? Value(json: String(repeating: "[", count: depth) + String(repeating: "]", count: depth))) != nil)
                == isRead)
    }

    @Test(arguments: [(50_000, true), (50_001, false)])
    func jsonHasFiftyThousandItemsAtMost(count: Int, isRead: Bool) {
        #expect(
            ((try? Value(json: "[" + Array(repeating: "0", count: count).joined(separator: ",") + "]")) != nil)
                == isRead)
    }

    @Test func aJSONErrorQuotesNothing() {
        let error = #expect(throws: JSONError.self) { try Value(json: "{\"token\": hunter2}") }
        #expect(error?.description.contains("hunter") == false)
    }

    @Test(arguments: 1...5)
    func utf16IsDecodedInPiecesOfAnySize(size: Int) throws {
        let bytes = "\u{FEFF}a🌱é".utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }
        var decoder = TextDecoder()
        let pieces = try stride(from: 0, to: bytes.count, by: size).flatMap {
            try decoder.decode(Array(bytes[$0...].prefix(size)), isLast: false)
        }
        #expect(try pieces + decoder.decode([], isLast: true) == Array("a🌱é".utf8))
    }

    @Test func controlCharactersAreSpelledOut() { #expect("a\u{1B}[2J\r\nb".printable == "a\\x1b[2J\\r\\nb") }
}
