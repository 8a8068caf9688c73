import DriverKit

/// A checked expression, with every name resolved. Raw values here are saved with runs and must never change.
package indirect enum Term: Sendable {
    case constant(Value)
    case variable(String)
    /// A member of a variable, such as `event.temp`: common enough to deserve a single node.
    case field(String, String)
    /// The variable of an enclosing comprehension, the outermost being 0.
    case local(Int)
    case state(StateReference)
    /// A state field, or its age, of a computed device or list of devices, which are among `candidates`.
    case lookup(Aspect, devices: Term, field: String, candidates: [String])
    /// A window over a field or an event of a computed device or list of devices.
    case window(WindowCall, devices: Term)
    case clock(Clock)
    case binary(Operator, Term, Term)
    case conditional(Term, then: Term, else: Term)
    case list([Term])
    case map(keys: [String], values: [Term])
    /// Text made of each part as it prints.
    case template([Term])
    case call(Function, [Term])
    /// Whether the text matches or, with a group, what that captured.
    case match(Term, Pattern, group: Int?)
    /// With a sun event the term gives the distance from it, and without one a time of day.
    case between(SunEvent?, Term, SunEvent?, Term)
    case comprehension(source: Term, filter: Term, element: Term)

    /// What a lookup asks. For `isOn` and `used`, its field is the name of a switch.
    package enum Aspect: String, Sendable {
        case state, age, used
        case isOn = "is_on"
        case sinceChange = "since_change"
    }

    package enum Clock: String, Sendable, CaseIterable {
        case now, sunrise, sunset
        case time = "now.time"
        case minute = "now.minute"
        case hour = "now.hour"
        case weekday = "now.weekday"
        case day = "now.day"
        case month = "now.month"
        case year = "now.year"
        case date = "now.date"
        case week = "now.week"
        case dayOfYear = "now.day_of_year"
        case sunAzimuth = "sun.azimuth"
        case sunUp = "sun.up"
        case sunElevation = "sun.elevation"
    }

    package var children: [Term] {
        switch self {
        case .constant, .variable, .field, .local, .state, .clock: []
        case .lookup(_, let term, _, _), .window(_, let term), .match(let term, _, _): [term]
        case .binary(_, let left, let right), .between(_, let left, _, let right): [left, right]
        case .conditional(let first, let second, let third), .comprehension(let first, let second, let third):
            [first, second, third]
        case .list(let terms), .map(_, let terms), .template(let terms), .call(_, let terms): terms
        }
    }

    package var constant: Value? { if case .constant(let value) = self { value } else { nil } }
}

package enum Operator: String, Sendable {
    case and, or, `in`
    case plus = "+"
    case minus = "-"
    case times = "*"
    case divide = "/"
    case remainder = "%"
    case equal = "=="
    case unequal = "!="
    case less = "<"
    case atMost = "<="
    case greater = ">"
    case atLeast = ">="
    case index = "[]"

    package var isComparison: Bool {
        switch self {
        case .equal, .unequal, .less, .atMost, .greater, .atLeast: true
        default: false
        }
    }
}

package enum Function: String, Sendable, CaseIterable {
    case not, known, `default`
    case lower, upper, trim, length, contains, replace, split
    case startsWith = "starts_with"
    case endsWith = "ends_with"
    case round, floor, ceil, abs, min, max, clamp
    case any, all, avg, sum, count, join, pick, first, last, sort, keys
    case text, number, bool, duration, time, seconds
    case exp, ln, log10, pow, sqrt, sin, cos, tan, interpolate, random, fixed
    case range, slice, instant, format, trunc, parse, python
    /// A member of an instant, such as its `weekday`. The second argument names it.
    case part
}
