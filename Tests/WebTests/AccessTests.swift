import DriverKit
import Networking
import RuleLanguage
import Testing

@testable import Web

@Suite struct AccessTests {
    private func address(_ text: String) throws -> IPAddress { try #require(IPAddress(text)) }

    @Test(
        arguments: [
            ("192.168.1.7", nil, "192.168.1.7", true), ("203.0.113.9", nil, "203.0.113.9", false),
            // A stranger's header is not believed, and an unlisted proxy on the guest network makes nobody a guest.
            ("203.0.113.9", "192.168.1.7", "203.0.113.9", false), ("192.168.1.7", "192.168.1.8", "192.168.1.7", false),
            ("192.168.1.1", "192.168.1.7", "192.168.1.7", true), ("192.168.1.1", "203.0.113.9", "203.0.113.9", false),
            ("192.168.1.1", "192.168.1.7, 203.0.113.9", "203.0.113.9", false),
            ("192.168.1.1", "192.168.1.7, 10.0.0.2", "192.168.1.7", true),
            ("192.168.1.1", nil, "192.168.1.1", false), ("192.168.1.1", "unknown", "192.168.1.1", false),
        ] as [(String, String?, String, Bool)])
    func onlyListedProxiesAreBelieved(peer: String, forwarded: String?, caller: String, isGuest: Bool) throws {
        var home = HomeSettings()
        (home.guestNetworks, home.proxies) = (["192.168.1.0/24"], ["192.168.1.1", "10.0.0.0/8"])
        let place = Perimeter(home, listening: "::").locate(peer: try address(peer), forwardedFor: forwarded)
        #expect(place.address.description == caller && place.isGuest == isGuest)
    }

    @Test(
        arguments: [
            (nil, nil, false, "admin anna bob"), ("Anna", [], false, "admin anna"),
            ("carl", ["Bob"], false, "admin bob"), ("anna", [], true, "admin anna bob gus guest"),
            ("gus", ["gus"], false, "admin"),
        ] as [(String?, [String]?, Bool, String)])
    func sharingAdmits(owner: String?, members: [String]?, guests: Bool, expected: String) {
        var sharing = Sharing()
        (sharing.owner, sharing.members, sharing.guests) = (owner, members, guests)
        let callers = [
            Caller(user: nil, role: .admin), Caller(user: "anna", role: .member), Caller(user: "bob", role: .member),
            Caller(user: "gus", role: .guest), Caller(user: nil, role: .guest),
        ]
        #expect(callers.filter(sharing.admits).map { $0.user ?? $0.role.rawValue }.joined(separator: " ") == expected)
    }

    /// How many attempts are let through, when the nth is made for a name from an address.
    private func allowed(_ attempt: (Int) -> (String, String)) -> Int {
        var attempts = Attempts()
        return (0..<200).map(attempt).count { (try? attempts.begin($0, from: try address($1))) != nil }
    }

    @Test func wrongPasswordsAreLimitedByNameAndByAddress() {
        #expect(allowed { ($0 % 2 == 0 ? "anna" : "ANNA", "10.0.0.1") } == 5)
        #expect(allowed { ("anna", "2001:db8::\($0)") } == 5)
        #expect(allowed { ("user\($0)", "10.0.0.1") } == 20)
        #expect(allowed { ("anna", "10.0.0.\($0)") } == 100)
    }

    @Test func theLimitEndsWithItsWindowAndSparesRightPasswords() throws {
        var attempts = Attempts()
        let (start, from) = (ContinuousClock.now, try address("10.0.0.1"))
        for _ in 0..<200 {
            try attempts.begin("anna", from: from, at: start)
            attempts.succeed("anna", from: from)
        }
        for _ in 0..<5 { try attempts.begin("anna", from: from, at: start) }
        #expect(throws: APIError.self) { try attempts.begin("anna", from: from, at: start + .seconds(899)) }
        try attempts.begin("anna", from: from, at: start + .seconds(900))
    }
}
