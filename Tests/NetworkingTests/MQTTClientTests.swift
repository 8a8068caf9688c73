import DriverKit
import NetworkTestSupport
import Networking
import TestSupport
import Testing

@Suite struct MQTTClientTests {
    private let client = MQTTClient()

    private func options(_ broker: TestServer) -> MQTTClient.Options { .init(host: "127.0.0.1", port: broker.port) }

    /// Connects. The task gives the reason that the connection ended.
    private func connect(_ options: MQTTClient.Options) async throws -> Task<String, Never> {
        let isSettled = Locked(false)
        let task = Task {
            defer { isSettled.withLock { $0 = true } }
            do {
                try await client.run(options) { _ in
                } session: {
                    isSettled.withLock { $0 = true }
                    await untilCancelled()
                }
                return ""
            } catch {
                return "\(error)"
            }
        }
        try await waitUntil("the connection") { isSettled.value }
        return task
    }

    /// Starts a publication and returns once it has been handed over.
    private func startPublishing(_ topic: String) -> Task<MQTTClient.Failure?, Never> {
        Task.immediate {
            do throws(MQTTClient.Failure) { try await client.publish(.init(topic, [0x31])) } catch { return error }
            return nil
        }
    }

    @Test func aBurstKeepsItsOrderAtEveryQoS() async throws {
        let broker = try await TestServer("mosquitto")
        let (peer, connection) = try await (BrokerPeer(broker), connect(options(broker)))
        defer { connection.cancel() }
        let numbers = (0..<900).map(String.init)
        for number in numbers { #expect(client.publishImmediately(.init("burst", Array(number.utf8), qos: 0))) }
        for qos in 0...2 { try await client.publish(.init("burst", Array("qos \(qos)".utf8), qos: qos)) }
        #expect(try await peer.payloads(on: "burst", atLeast: 903) == numbers + ["qos 0", "qos 1", "qos 2"])
    }

    @Test func withoutAConnectionNothingIsSentOrKept() async throws {
        let broker = try await TestServer("mosquitto")
        #expect(await startPublishing("early").value?.mayHaveBeenSent == false)
        #expect(!client.publishImmediately(.init("early", [])))
        let (peer, connection) = try await (BrokerPeer(broker), connect(options(broker)))
        defer { connection.cancel() }
        try await client.publish(.init("later", []))
        #expect(try await peer.payloads(on: "early").isEmpty)
    }

    @Test func aBrokerThatDiesInMidPublishLeavesDoubtAndNothingIsSentAgain() async throws {
        let broker = try await TestServer("mosquitto")
        let first = try await connect(options(broker))
        broker.setFrozen(true)
        let publishing = startPublishing("pump")
        // A request that the connection's thread has not picked up yet is certainly unsent.
        try await waitUntil("the publication to reach the broker's machine") { try broker.hasUnreadBytes }
        broker.kill()
        #expect(await publishing.value?.mayHaveBeenSent == true)
        #expect(await first.value.hasPrefix("lost the broker at 127.0.0.1:\(broker.port)"))

        try await broker.start()
        let (peer, second) = try await (BrokerPeer(broker), connect(options(broker)))
        defer { second.cancel() }
        try await client.publish(.init("later", []))
        #expect(try await peer.payloads(on: "pump").isEmpty)
    }

    /// The filler is more than the frozen broker's machine takes. The smaller leaves the publication in the kernel's
    /// queue, and the larger in ours.
    @Test(arguments: [400_000, 7_000_000])
    func whatWasGivenUpNeverGoesOutLate(filler: Int) async throws {
        let broker = try await TestServer("mosquitto")
        let (peer, first) = try await (BrokerPeer(broker), connect(options(broker)))
        broker.setFrozen(true)
        #expect(client.publishImmediately(.init("filler", .init(repeating: 0, count: filler), qos: 0)))
        let publishing = startPublishing("pump")
        try await waitUntil("the filler to be under way") { try broker.hasUnreadBytes }
        publishing.cancel()
        #expect(await publishing.value?.mayHaveBeenSent == true)
        #expect(await first.value.hasSuffix("it stopped answering"))

        broker.setFrozen(false)
        try await waitUntil("the broker to drop the connection") {
            broker.output.split(separator: "\n").contains { $0.contains(/(Client|Socket error on client) latch/) }
        }
        #expect(try await peer.payloads(on: "pump").isEmpty)
    }

    @Test func whatWaitsForAStalledBrokerIsBounded() async throws {
        let broker = try await TestServer("mosquitto")
        let connection = try await connect(options(broker))
        defer { connection.cancel() }
        broker.setFrozen(true)
        let large = MQTTClient.Publication("large", .init(repeating: 0, count: 1 << 20), qos: 0)
        #expect((0..<40).contains { _ in !client.publishImmediately(large) })
    }

    @Test func reconnectingKeepsTheClientIDAndEndingPublishesTheWill() async throws {
        let broker = try await TestServer("mosquitto")
        let peer = try await BrokerPeer(broker)
        var options = options(broker)
        options.will = .init("status", Array("offline".utf8))
        for round in 1...2 {
            let connection = try await connect(options)
            connection.cancel()
            _ = await connection.value
            #expect(try await peer.payloads(on: "status", atLeast: round).last == "offline")
        }
        let ids = broker.output.matches(of: /\bas (latch\w+)/).map(\.1)
        #expect(ids.count == 3 && ids[1] == ids[2] && ids[0] != ids[1])
    }

    @Test func loginAndTLS() async throws {
        let broker = try await TestServer("mosquitto", "--login", "ann:sesame", "--tls")
        var good = options(broker)
        (good.usesTLS, good.caFile, good.user, good.password) = (true, broker.certificate, "ann", "sesame")
        let peer = try await BrokerPeer(good)
        let large = String(repeating: "x", count: 300_000)
        for payload in [large, "small"] { try await peer.publish("secure", .text(payload)) }
        #expect(try await peer.payloads(on: "secure") == [large, "small"])

        func refusal(_ change: (inout MQTTClient.Options) -> Void) async throws -> String {
            var options = good
            change(&options)
            let connection = try await connect(options)
            connection.cancel()
            return await connection.value
        }
        #expect(try await refusal { $0.password = "wrong" }.hasSuffix("check 'user' and 'password'"))
        #expect(try await refusal { $0.caFile = nil }.contains("certificate verify failed"))
        #expect(try await refusal { $0.host = "localhost" }.contains("host name verification failed"))
        #expect(try await refusal { $0.caFile = broker.folder.path + "/none" }.contains("cannot be read"))
        #expect(try await refusal { $0.usesTLS = false }.hasPrefix("cannot connect to the broker"))
        #expect(try await refusal { $0.port = freePort() }.hasSuffix("Connection refused"))
    }

    @Test func aServerThatSaysNothingIsGivenUp() async throws {
        let broker = try await TestServer("mosquitto")
        broker.setFrozen(true)
        var options = options(broker)
        options.connectTimeout = .milliseconds(100)
        let connection = try await connect(options)
        connection.cancel()
        #expect(await connection.value.hasSuffix("does not answer"))
    }
}
