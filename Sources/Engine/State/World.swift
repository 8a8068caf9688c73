import DriverKit
import RuleLanguage

/// The part of the engine that expressions can see: the devices and the time.
///
/// Deadlines and ages are kept in steady time, which follows the wall clock except when that jumps. A jump changes
/// `skew` alone, so it shortens no wait. Only schedules and what people read use the wall clock.
struct World {
    var devices: [DeviceState] = []
    var deviceIndex: [String: Int] = [:]
    var place = Place()
    var now: Instant
    /// Milliseconds by which the wall clock is ahead of steady time.
    var skew: Int64 = 0
    /// What `pick` is seeded from: a number fixed for the data folder, and when that was first used.
    var salt: Int
    var born: Instant

    var wall: Instant { wall(at: now) }

    func wall(at steady: Instant) -> Instant { Instant(milliseconds: steady.milliseconds + skew) }
    func steady(at wall: Instant) -> Instant { Instant(milliseconds: wall.milliseconds - skew) }

    func value(of reference: StateReference) -> Value {
        guard let device = deviceIndex[reference.device] else { return .unknown }
        if let slot = devices[device].slot(of: reference.field) { return devices[device].value(in: slot, at: now) }
        return reference.field == DeviceManifest.online.name ? .bool(devices[device].isOnline) : .unknown
    }

    /// A steady time as people read it.
    func clock(_ steady: Instant) -> String { place.zone.shortStamp(wall(at: steady), seenFrom: wall) }
}

/// What one evaluation reads. It holds the engine's arrays, so keeping one across a change would copy them.
struct EvaluationScope: Scope {
    let world: World
    var variables: Fields
    /// Tells apart the evaluations of one instant, for `pick`.
    var draw = 0

    var now: Instant { world.wall }
    var place: Place { world.place }

    func state(_ reference: StateReference) -> Value { world.value(of: reference) }

    func age(_ reference: StateReference) -> Duration {
        guard let index = world.deviceIndex[reference.device] else { return .zero }
        let device = world.devices[index]
        guard let slot = device.slot(of: reference.field) else { return world.now - device.onlineChanged }
        return world.now - (device.fields[slot].reported ?? device.loaded)
    }

    func variable(_ name: String) -> Value { variables[name] }

    var seed: UInt64 {
        [Int64(world.salt), world.now.milliseconds - world.born.milliseconds, Int64(draw)].reduce(0) { hash, part in
            let mixed = (hash ^ UInt64(bitPattern: part) &+ 0x9E37_79B9_7F4A_7C15) &* 0xBF58_476D_1CE4_E5B9
            return (mixed ^ (mixed >> 29)) &* 0x94D0_49BB_1331_11EB ^ (mixed >> 32)
        }
    }

    /// When, in steady time, the expression may change with nothing but the clock.
    func nextChange(of expression: Expression?) -> Instant? {
        expression?.nextChange(in: self).map { max(world.steady(at: $0), world.now + .milliseconds(1)) }
    }
}
