import Dispatch
import DriverKit
import RuleLanguage

/// Stands in for the devices with `simulate: true`, with their drivers' dry-run answers and made-up readings.
///
/// Predictions run on a queue of their own, because a plugin's takes a round trip to its process.
final class SimulatedDevices: Sendable {
    private static let interval = Duration.seconds(3)

    private let intake: Intake
    private let queue = DispatchQueue(label: "latch.simulated")
    private let ticker = Locked<Task<Void, Never>?>(nil)

    init(_ intake: Intake) { self.intake = intake }

    func serve(_ definitions: [DeviceDefinition], new: [DeviceDefinition]) {
        for definition in new { intake.add(Event(Event.online, from: definition.name, replayed: true)) }
        ticker.withLock { ticker in
            ticker?.cancel()
            ticker = definitions.isEmpty ? nil : Task { await tick(definitions) }
        }
    }

    func deliver(_ message: Message, to definition: DeviceDefinition, state: Fields) {
        queue.async { [intake] in
            let prediction = definition.driver.predict(message, definition.device, state)
            for event in (try? prediction.get())?.events ?? [] { intake.add(event) }
            intake.complete(message.id, to: definition.name, with: prediction.map(\.answer))
        }
    }

    /// Ends by itself once no device has anything to make up.
    private func tick(_ definitions: [DeviceDefinition]) async {
        var lively = definitions
        while !lively.isEmpty, !Task.isCancelled {
            lively = await withCheckedContinuation { [lively, intake, queue] continuation in
                intake.call { loop in
                    let (states, now) = (lively.map { loop.engine.state(of: $0.name) }, loop.engine.now)
                    queue.async {
                        let remaining = zip(lively, states).filter { definition, state in
                            let events = definition.driver.simulate(definition.device, state, now)
                            for event in events ?? [] { intake.add(event) }
                            return events != nil
                        }
                        continuation.resume(returning: remaining.map(\.0))
                    }
                }
            }
            try? await Task.sleep(for: Self.interval)
        }
    }
}
