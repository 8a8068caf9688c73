import Cryptography
import Support
import TestSupport
import Testing

@Suite struct MonotonicSignalTests {
    @Test func aRaiseIsRememberedOnce() {
        let signal = MonotonicSignal()
        signal.raise()
        signal.raise()
        #expect(signal.wait(atMost: .zero))
        #expect(!signal.wait(atMost: .seconds(-1)))
    }

    @Test func aWaitLastsUntilItsLimit() {
        let began = MonotonicClock.milliseconds
        #expect(!MonotonicSignal().wait(atMost: .milliseconds(20)))
        #expect(MonotonicClock.milliseconds - began >= 20)
    }

    @Test func anotherThreadEndsAWaitOfAnyLength() throws {
        let signal = MonotonicSignal()
        try #require(startThread(named: "test") { signal.raise() })
        #expect(signal.wait(atMost: .seconds(Int64.max)))
    }
}

@Suite struct TextTests {
    @Test func aSearchGoesPastAZero() {
        #expect("a\0secret".includes("secret"))
        #expect(!"a".includes("a\0"))
        #expect(",a\0,,é,".pieces(around: ",") == ["", "a\0", "", "é", ""])
        #expect("aaaaa".pieces(around: "aa", limit: 2) == ["", "aaa"])
    }

    @Test func aDeclaredCharsetIsRead() {
        #expect(Transcoder(from: "windows-1252")?.convert([0x32, 0xB0, 0x80]) == Array("2°€".utf8))
        #expect(Transcoder(from: "ISO-8859-1")?.convert([UInt8](repeating: 0xE9, count: 50_000))?.count == 100_000)
        #expect(Transcoder(from: "utf-8")?.convert([0xE9]) == nil)
        for name in ["", "nonsense", "utf-8//IGNORE"] { #expect(Transcoder(from: name) == nil) }
    }

    @Test func aReplacementKeepsToItsLimit() {
        #expect("%/%".replacing("%", with: "éé", limit: 9) == "éé/éé")
        #expect("%/%".replacing("%", with: "éé", limit: 8) == nil)
    }

    @Test(arguments: [[0x61, 0, 0x3A, 0], [0, 0x61, 0, 0x3A], [0xFE, 0xFF, 0, 0x61, 0, 0x3A]] as [[UInt8]])
    func utf16IsReadWithOrWithoutItsMark(bytes: [UInt8]) throws {
        var decoder = TextDecoder()
        #expect(try decoder.decode(bytes, isLast: true) == Array("a:".utf8))
    }

    @Test(arguments: [[0xFF, 0xFE, 0x61], [0xFF, 0xFE, 0x3C, 0xD8], [0xFF, 0xFE, 0, 0xDC, 0x61, 0]] as [[UInt8]])
    func damagedUTF16IsRefused(bytes: [UInt8]) {
        var decoder = TextDecoder()
        #expect(throws: TextDecoder.Failure.self) { try decoder.decode(bytes, isLast: true) }
    }

    @Test func bytesBecomeText() {
        #expect(String(cBuffer: [-61, -87, 0, 65] as [Int8]) == "é")
        #expect([UInt8](hex: "00 fF").hex == "00ff")
        #expect("abc".sha256.hex == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    }
}

@Test func aWalkFollowsLinksAndEntersEachFolderOnce() throws {
    let folder = try TemporaryFolder()
    for name in ["a", "skipped"] { try makeFolders("\(folder.path)/\(name)") }
    for name in ["a/x", "b", "skipped/y"] { try writeFile("\(folder.path)/\(name)", [], replacing: false) }
    try #require(symlink("..", folder.path + "/a/up") == 0)
    try #require(symlink("nowhere", folder.path + "/c") == 0)
    let walk = FolderWalk(folder.path + "/") { $0.name == "skipped" }
    let found = walk.map { finding in
        switch finding {
        case .file(let entry): String(entry.path.dropFirst(folder.path.count))
        case .folder(let entry): "folder at \(entry.depth)"
        case .unreadable(let entry, let error), .unlistable(let entry, let error): "\(entry.name): \(error)"
        }
    }
    #expect(found == ["folder at 0", "folder at 1", "/a/x", "/b", "c: no such file or directory"])
}
