import DriverKit

/// One of a tank's numeric sensors.
struct Sensor {
    let name: String
    /// Its key in CityOS's payloads, where that differs.
    let alias: String?
    let unit: String?
    /// What is physically possible. Broken probes report values far outside it, such as 6553 % or -127 °C.
    let range: ClosedRange<Double>
    let help: String

    static let all = [
        Sensor(name: "temp", alias: nil, unit: "°C", range: -40...80, help: "The temperature."),
        Sensor(name: "humidity", alias: "humid", unit: "%", range: 0...100, help: "The air's relative humidity."),
        Sensor(name: "light", alias: "Light", unit: "lx", range: 0...200_000, help: "The illuminance."),
        Sensor(name: "soil", alias: "Soil", unit: "%", range: 0...100, help: "The moisture of the growing medium."),
        Sensor(name: "ph", alias: "pH", unit: nil, range: 0...14, help: "The solution's acidity."),
        Sensor(name: "ec", alias: "EC", unit: "mS/cm", range: 0...20, help: "The solution's conductivity."),
    ]

    static let calibration = ValueType.record([
        Field("raw", .list(.number), help: "What the sensor reports at two known points."),
        Field("actual", .list(.number), help: "The true values at those points."),
        Field("scale", .number, help: "Multiplies the value."),
        Field("offset", .number, help: "Is added last."),
    ])

    var field: Field { Field(name, .number(range), help: help, unit: unit, measured: true) }

    /// The calibrated value; unknown if it is impossible.
    func value(of raw: Double, calibration: Value) -> Value {
        guard calibration.isKnown else { return range.contains(raw) ? .number(raw) : .unknown }
        var value = raw
        if let from = Self.points(calibration["raw"]), let to = Self.points(calibration["actual"]) {
            value = to.0 + (raw - from.0) * (to.1 - to.0) / (from.1 - from.0)
        }
        value = value * (calibration["scale"].number ?? 1) + (calibration["offset"].number ?? 0)
        // Soil can be a little wetter or drier than it was when the probe was calibrated.
        if unit == "%", (-10...110).contains(value) { value = min(max(value, 0), 100) }
        return range.contains(value) ? .number((value * 1000).rounded() / 1000) : .unknown
    }

    /// Two different numbers.
    static func points(_ list: Value) -> (Double, Double)? {
        guard list.list?.count == 2, let first = list[0].number, let second = list[1].number, first != second else {
            return nil
        }
        return (first, second)
    }
}
