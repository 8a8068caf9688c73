import DriverKit
import Networking
import SpotifyPlugin
import TestSupport
import Testing

/// Spotify's link servers on loopback: each host and path has a redirect or a page.
private let site = [
    "spotify.link/direct": "https://open.spotify.com/track/\(id)?si=x",
    "spotify.link/paged": "https://spotify.app.link/paged",
    "spotify.app.link/paged":
        "<a href=\"spotify:show:\(otherID)\"><meta property=\"og:url\" content=\"https://open.spotify.com/track/\(id)\">",
    "open.spotify.com/s/abcdefg": "/track/\(id)",
    "spotify.link/away": "https://spotify.link.invalid/direct",
    "spotify.link/port": "https://spotify.link:8470/direct",
    "spotify.link/loop": "/back", "spotify.link/back": "/loop",
]

@Suite struct ShortLinkTests {
    @Test(arguments: [
        ("spotify.link/direct", true, 1), ("spotify.link/paged", true, 2), ("open.spotify.com/s/abcdefg", true, 1),
        ("spotify.link/away", false, 1), ("spotify.link/port", false, 1), ("spotify.link/loop", false, 5),
        ("link.tospotify.com/gone", false, 1),
    ])
    func followsOnlyWithinSpotify(link: String, found: Bool, requests: Int) async throws {
        let listener = try await StreamListener(on: Endpoint(host: "127.0.0.1", port: 0))
        let seen = Locked(0)
        let serving = Task {
            while true {
                let stream = try await listener.accept()
                let head = try await stream.readHead(limit: 4096)
                seen.withLock { $0 += 1 }
                let entry = site[(head.headers["host"] ?? "") + head.startLine.split(separator: " ")[1]]
                let page = entry?.hasPrefix("<") == true ? entry : nil
                let status = page == nil ? entry.map { "307 Moved\r\nLocation: \($0)" } ?? "404 Gone" : "200 OK"
                let body = page ?? ""
                let reply = "HTTP/1.1 \(status)\r\nConnection: close\r\nContent-Length: \(body.count)\r\n\r\n\(body)"
                try await stream.write(Array(reply.utf8))
            }
        }
        defer { serving.cancel() }
        let settings: Fields = ["short_link_server": "http://\(listener.endpoint)", "timeout": "1m"]
        let harness = try DriverHarness(.init(SpotifyDriver.self), devices: [Device(name: "s", settings: settings)])
        let message = try harness.message("convert", ["text": "hear https://\(link)!"], to: "s")

        let predicted = SpotifyDriver.predict(message, to: try harness.device("s"), state: [:]).answer
        #expect(predicted["found"] == false && predicted["short_link"] == true && seen.value == 0)
        let answer = try await harness.deliver(message, to: "s")
        #expect(answer["uri"] == (found ? "spotify:track:\(id)" : .unknown))
        #expect(answer["found"] == .bool(found) && answer["short_link"] == true)
        #expect(seen.value == requests)
        #expect(harness.context.logged.value.count == (found ? 0 : 1))
    }
}
