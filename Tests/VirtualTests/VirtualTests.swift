import DriverKit
import Testing
import VirtualPlugin

@Suite struct VirtualTests {
    private func describe(_ settings: Fields) -> (manifest: DeviceManifest, faults: [String]) {
        var faults: [SettingFault] = []
        let manifest = VirtualDriver.describe(Device(name: "house", settings: settings), faults: &faults)
        return (manifest, faults.map { "\($0.path.joined(separator: ".")): \($0.message)" })
    }

    @Test func declarationsBecomeTheManifest() {
        let (manifest, faults) = describe([
            "state": ["night": ["type": "bool", "initial": "off"], "mode": ["home", "away"]],
            "events": ["card": ["id": "text"]], "messages": ["switch": ["on": "bool"]],
        ])
        #expect(faults.isEmpty)
        #expect(manifest.state.map(\.type) == [.bool, .choice(["home", "away"])])
        #expect(manifest.state["night"]?.initial == false)
        #expect(manifest.events.map(\.name) == ["report", "card"])
        #expect(manifest.message("switch")?.isSwitch == true)
    }

    @Test func setLeavesOtherFieldsAloneAndIsAnsweredByAReport() throws {
        let set = try #require(
            describe(["state": ["night": ["type": "bool", "initial": "off"], "guests": "number"]]).manifest.message(
                "set"))
        let message = Message("set", try set.arguments.accept(["guests": 2]))
        let prediction = VirtualDriver.predict(message, to: Device(name: "house"), state: [:])
        #expect(prediction.events == [Event("report", from: "house", fields: ["guests": 2], echo: true)])
    }

    @Test func itsOwnNamesCannotBeDeclaredAgain() {
        #expect(
            describe(["events": ["report": [:]], "messages": ["set": [:]]]).faults == [
                "events.report: a virtual device has 'report' already",
                "messages.set: a virtual device has 'set' already",
            ])
    }
}
