import DriverKit
import Networking
import WebAssets

/// The dashboard's files, which are part of the binary. Their pages of memory are untouched until a browser asks.
enum Assets {
    private static let types: [Substring: String] = [
        "html": "text/html; charset=utf-8", "css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8",
        "svg": "image/svg+xml", "png": "image/png", "webmanifest": "application/manifest+json",
    ]

    static var all: [(path: String, bytes: UnsafeRawBufferPointer)] {
        (0..<latch_asset_count()).map(latch_asset_at).map {
            (String(cString: $0.path), UnsafeRawBufferPointer(start: $0.bytes, count: $0.count))
        }
    }

    static func respond(to request: ServerRequest) throws -> ServerResponse {
        // `/share` is where a phone opens the app with what was shared.
        let path =
            request.path.isEmpty || request.path == ["share"] ? "index.html" : request.path.joined(separator: "/")
        guard let asset = all.first(where: { $0.path == path }) else { throw APIError(404, "there is no such page") }
        guard request.method == "GET" || request.method == "HEAD" else { throw APIError.wrongMethod(["GET"]) }
        let hash = asset.bytes.reduce(UInt64(0xCBF2_9CE4_8422_2325)) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }
        let tag = "\"\(String(hash, radix: 16))\""
        let type = path.split(separator: ".").last.flatMap { types[$0] } ?? "application/octet-stream"
        let headers = ["Content-Type": type, "ETag": tag, "Cache-Control": "no-cache"]
        return request.headers["if-none-match"] == tag
            ? ServerResponse(status: 304, headers: headers)
            : ServerResponse(status: 200, headers: headers, body: Array(asset.bytes))
    }
}
