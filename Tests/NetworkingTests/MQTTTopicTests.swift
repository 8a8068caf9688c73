import Networking
import TestSupport
import Testing

@Suite struct MQTTTopicTests {
    @Test(arguments: [
        ("a/+/c", "a/b/c", true), ("a/+", "a/", true), ("a/+", "a", false), ("a/+", "a/b/c", false), ("a/#", "a", true),
        ("a/#", "a/b/c", true), ("a/#", "ab", false), ("#", "$SYS/load", false), ("$SYS/#", "$SYS/load", true),
        ("a/#", "a/+", true), ("a/+", "a/#", false), ("a/b", "a/+", false),
    ])
    func filtersMatchLevelByLevel(filter: String, topic: String, matches: Bool) {
        #expect(MQTTTopic.filter(filter, covers: topic) == matches)
    }

    @Test func topicsThatWouldCostTheConnectionAreFaults() {
        for filter in ["", "a/b#", "a/#/b", "a+/b", "a\0b", "a\u{FFFF}", String(repeating: "a/", count: 200)] {
            #expect(MQTTTopic.fault(in: filter, asFilter: true) != nil, "\(filter)")
        }
        #expect(MQTTTopic.fault(in: String(repeating: "a", count: 4096), asFilter: false) == nil)
        #expect(MQTTTopic.fault(in: String(repeating: "a", count: 4097), asFilter: false)?.contains("4096") == true)
        #expect(MQTTTopic.fault(in: "+/küche 1/#", asFilter: true) == nil)
        #expect(MQTTTopic.fault(in: "a/+", asFilter: false) != nil)
    }

    @Test func theRouterAgreesWithTryingEveryFilter() {
        var random = SeededGenerator(seed: 1)
        func path(_ levels: [String]) -> String {
            (0..<Int.random(in: 1...3, using: &random)).compactMap { _ in levels.randomElement(using: &random) }
                .joined(separator: "/")
        }
        for _ in 0..<50 {
            let filters = (0..<6).map { _ in
                [path(["a", "b", "", "+"]), path(["a", "b", "+"]) + "/#"].filter { _ in Bool.random(using: &random) }
            }
            let router = MQTTRouter(filters: filters)
            for topic in (0..<10).map({ _ in path(["a", "b", "", "$c"]) }) {
                let expected = filters.indices.filter { filters[$0].contains { MQTTTopic.filter($0, covers: topic) } }
                #expect(router.listeners(to: topic) == expected, "\(topic) among \(filters)")
                #expect(router.subscriptions.contains { MQTTTopic.filter($0, covers: topic) } == !expected.isEmpty)
            }
        }
    }

    @Test func aTopicOfVeryManyLevelsIsRouted() {
        let router = MQTTRouter(filters: [["a/#"], ["a/+"], ["ab/#"], ["#"]])
        #expect(router.listeners(to: "a" + String(repeating: "/", count: 65_000)) == [0, 3])
    }

    @Test func aFilterWithinAWiderOneIsNotSubscribedTo() {
        #expect(MQTTRouter(filters: [["a/b"], ["a/+", "c"], ["a/#"]]).subscriptions == ["a/#", "c"])
    }

    @Test func brokerAddresses() throws {
        let options = try #require(MQTTClient.Options(url: "mqtts://ann:p%40ss@broker.test"))
        #expect(options.usesTLS && options.port == 8883 && options.user == "ann" && options.password == "p@ss")
        #expect(MQTTClient.Options(url: "mqtt://broker.test")?.port == 1883)
        for url in ["broker.test", "http://broker.test", "mqtt://broker.test/topic", "mqtt://broker.test:0"] {
            #expect(MQTTClient.Options.fault(inURL: url) != nil, "\(url)")
        }
    }
}
