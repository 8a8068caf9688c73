import DriverKit
import Foundation
import PluginHost
import TestSupport
import Testing

@MainActor @Suite struct SpeechExampleTests {
    @Test func textIsSpokenAndNeverObeyed() async throws {
        let folder = try TemporaryFolder()
        let driver = try #require(
            PluginFolder.discover(in: projectRoot + "/examples/plugins").drivers.first { $0.name == "speech" })
        let (sound, stray) = (folder.path + "/said.wav", folder.path + "/stray")
        let harness = try DriverHarness(driver, devices: [Device(name: "voice", settings: ["file": .text(sound)])])
        try await harness.waitUntil("voice", isOnline: true)
        for text in ["-w\(stray)", "$(touch \(stray)); touch \(stray)", "--version", "a\u{0}b"] {
            try? FileManager.default.removeItem(atPath: sound)
            try await harness.send("say", ["text": .text(text)], to: "voice")
            #expect(FileManager.default.contents(atPath: sound)?.count ?? 0 > 10_000, "\(text)")
            #expect(harness.events.last?.fields["text"] == .text(text))
        }
        #expect(!FileManager.default.fileExists(atPath: stray))
    }
}
