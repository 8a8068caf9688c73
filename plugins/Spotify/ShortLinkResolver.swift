import DriverKit
import Networking

/// Asks Spotify where a short link leads. Anyone in a chat can supply one, so no request leaves Spotify's hosts.
struct ShortLinkResolver: Sendable {
    /// Takes the requests in Spotify's place, with the real host in `Host`.
    let standIn: WebAddress?
    private let requestLimit = 5

    func resolve(_ link: WebAddress) async throws -> SpotifyItem {
        var address = link
        for _ in 0..<requestLimit {
            let response = try await fetch(address)
            let links: [SpotifyLink]
            if (300..<400).contains(response.status) {
                guard let next = response.headers["location"].flatMap(address.resolving), SpotifyLink.isSpotifys(next)
                else { throw NetworkError("it leads away from Spotify") }
                links = [SpotifyLink(next.description + (next.fragment.map { "#" + $0 } ?? "")) ?? .short(next)]
            } else {
                guard response.isSuccess else { throw NetworkError("the answer has status \(response.status)") }
                links = Self.links(inPage: response.text)
            }
            if let item = links.lazy.compactMap(\.item).first { return item }
            guard case .short(let next) = links.first(where: { $0 != .short(address) }) else {
                throw NetworkError("its page holds no link")
            }
            address = next
        }
        throw NetworkError("it redirects more than \(requestLimit) times")
    }

    /// The page's own address, from its `og:url` tag, goes before whatever else it links to.
    private static func links(inPage page: String) -> [SpotifyLink] {
        let tag = page.split(separator: "<").first { $0.hasPrefix("meta") && $0.contains("og:url") }
        return SpotifyLink.all(in: String(tag ?? "") + " " + page)
    }

    private func fetch(_ address: WebAddress) async throws -> HTTPClient.Response {
        let url = (standIn?.origin ?? "https://\(address.host)") + address.target
        // A browser's name would get a page that redirects by script.
        var request = HTTPClient.Request("GET", url, headers: ["Host": address.host, "User-Agent": "curl/8"])
        request.bodyLimit = 512 << 10
        return try await HTTPClient.send(request)
    }
}
