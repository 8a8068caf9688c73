/// Allows a burst, and after that a steady rate.
struct TokenBucket {
    private let capacity: Double
    private let perSecond: Double
    private var tokens: Double
    private var counted = SystemClock.elapsed

    init(capacity: Double, perSecond: Double) {
        (self.capacity, self.perSecond, tokens) = (capacity, perSecond, capacity)
    }

    mutating func take() -> Bool {
        let now = SystemClock.elapsed
        (tokens, counted) = (min(capacity, tokens + Double(now - counted) / 1000 * perSecond), now)
        guard tokens >= 1 else { return false }
        tokens -= 1
        return true
    }

    /// When, in `SystemClock.elapsed`, `take` will next succeed.
    var nextToken: Int64 { counted + Int64((max(0, 1 - tokens) / perSecond * 1000).rounded(.up)) }
}
