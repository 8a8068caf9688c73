import DriverKit
import RuleLanguage
import Simulation

/// One move of a search.
struct Action {
    /// What becomes of one attempt to a device that may be slow or flaky.
    struct Attempt {
        enum Fate: Equatable {
            case taken
            case held
            case failed(AttemptFailure)
        }

        let device: String
        var fate: Fate

        /// The step of a test that orders it.
        var step: RuleTest.Step {
            switch fate {
            case .taken: .deliver(device: device)
            case .held: .hold(device: device)
            case .failed(let failure): .fail(device: device, failure)
            }
        }
    }

    /// The deadlines that fall due, with a bit for each.
    var due: UInt64 = 0
    /// Nil if only time passes.
    var input: RuleTest.Step?
    var isByHand = false
    /// The switches that have had all of their `max_per_day` at this moment.
    var usedUp: [StateReference] = []
    /// The first attempts that it leads to, in order. Any further ones are taken.
    var attempts: [Attempt] = []

    /// The steps of a test that say beforehand what becomes of its attempts.
    var stepsBefore: [RuleTest.Step] { orders.map { $0.device == releasedDevice ? .hold(device: $0.device) : $0.step } }

    /// While an attempt is held, a test's `deliver` and `fail` are about that one. So the attempts that wait behind it
    /// are held in their turn, and these steps end them.
    var stepsAfter: [RuleTest.Step] { orders.filter { $0.device == releasedDevice && $0.fate != .held }.map(\.step) }

    /// How many inputs it counts as.
    var cost: Int { stepsBefore.count + (input == nil ? 0 : 1) + stepsAfter.count }

    /// The attempts that a history must order: for each device, those up to the last that is not simply taken.
    private var orders: [Attempt] {
        attempts.indices.filter { index in
            attempts[index...].contains { $0.device == attempts[index].device && $0.fate != .taken }
        }.map { attempts[$0] }
    }

    /// The device whose held attempt the input ends.
    private var releasedDevice: String? {
        switch input {
        case .deliver(let device), .fail(let device, _): device
        default: nil
        }
    }
}

extension Action.Attempt.Fate {
    func ordered(at time: Instant) -> SimulatedDelivery.Fate {
        switch self {
        case .taken: .outcome(nil)
        case .held: .held(orderedAt: time)
        case .failed(let failure): .outcome(failure)
        }
    }
}
