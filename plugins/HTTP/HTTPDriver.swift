import DriverKit
import Networking

/// One device that is reached over HTTP, or that calls Latch.
public final class HTTPDriver: DeviceDriver {
    /// However rarely a device is polled, one that fails is tried again this soon.
    private static let retryPause = Duration.seconds(30)

    private let context: any DriverContext
    private let layout: Layout
    private let echoes = ExpectedEchoes()
    private let commanded = Wakeup()

    public init(context: any DriverContext) {
        (self.context, layout) = (context, Layout(context.devices.first?.settings ?? [:]))
    }

    public func run() async throws {
        guard let device = context.devices.first else { return }
        if let target = device.settings["poll"].text { return try await poll(target, for: device) }
        if ["url", "token", "messages"].contains(where: device.settings.has) {
            context.reportReachable(device.name)
        } else {
            context.reportUnreachable(
                device.name, reason: "it has nothing to reach: set 'url', 'poll' or a webhook's 'token'")
        }
        await untilCancelled()
    }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        let outgoing = try Outgoing(message, to: device)
        let response = try await Self.perform(outgoing.request)
        if !outgoing.expectedState.isEmpty {
            echoes.expect(outgoing.expectedState, from: device.name)
            commanded.raise()
        }
        let json = (try? Value(deviceJSON: response.body)) ?? .unknown
        return (["status": Value(response.status), "text": .text(response.text), "json": json] as Fields).known
    }

    public func respond(to request: RouteRequest, for device: Device) async -> RouteResponse {
        if let refusal = request.refusal(unlessTokenOf: device) { return refusal }
        var payload = request.body
        if payload.isEmpty {
            let items = request.query.filter { $0.key != "token" }
            if !items.isEmpty || !layout.fields.isEmpty { payload = Self.json(items) }
        } else if !layout.fields.isEmpty, Self.isForm(request) {
            payload = Self.json(Form.decode(String(decoding: payload, as: UTF8.self)))
        }
        if let fault = take(payload, source: "webhook", from: device) {
            return .error(400, "unreadable payload: \(fault)")
        }
        return .json(["ok": true])
    }

    /// `curl -d` and many devices call any body a form.
    private static func isForm(_ request: RouteRequest) -> Bool {
        request.headers["content-type"]?.lowercased().contains("urlencoded") == true
            && request.body.contains(UInt8(ascii: "=")) && !"{[".utf8.contains(request.body.first { $0 > 0x20 } ?? 0)
    }

    private static func json(_ items: [String: String]) -> [UInt8] {
        Value.map(Fields(distinct: items.sorted { $0.key < $1.key }.map { ($0.key, .text($0.value)) })).jsonBytes
    }

    private static func perform(_ request: HTTPClient.Request) async throws(DeliveryError) -> HTTPClient.Response {
        let response: HTTPClient.Response
        do { response = try await HTTPClient.send(request) } catch {
            throw .interrupted(error.description, mayHaveArrived: error.mayHaveBeenSent)
        }
        guard !response.isSuccess else { return response }
        let advice = (300..<400).contains(response.status) ? ", a redirect; use the address that it leads to" : ""
        throw .http(
            status: response.status, "the server answered \(response.status)\(advice)", retryAfter: response.retryAfter)
    }

    private func poll(_ target: String, for device: Device) async throws {
        let every = device.settings["every"].duration ?? Self.retryPause
        let request = Outgoing("GET", target, settings: device.settings).request
        var isReachable: Bool?
        while true {
            var pause = every
            do throws(DeliveryError) {
                let response = try await Self.perform(request)
                if isReachable != true { context.reportReachable(device.name) }
                isReachable = true
                take(response.body, source: "poll", from: device)
            } catch {
                try Task.checkCancellation()
                if isReachable != false { context.reportUnreachable(device.name, reason: error.reason) }
                isReachable = false
                let asked = error.retryAfter ?? .zero
                try await Task.sleep(for: asked)
                pause = max(min(every, Self.retryPause) - asked, .zero)
            }
            try await commanded.wait(atMost: pause)
        }
    }

    /// Reports what a payload says, or that it cannot be read at all, and then returns why.
    @discardableResult
    private func take(_ payload: [UInt8], source: Value, from device: Device) -> String? {
        var values: [Fields.Element] = [("source", source)]
        if layout.fields.isEmpty { values.append(("text", .text(String(decoding: payload, as: UTF8.self)))) }
        do {
            if let fault = try layout.fields.read(payload, into: &values) {
                context.reportUnreadable(from: device.name, cause: fault)
            }
        } catch {
            context.reportUnreadable(from: device.name, cause: error.description)
            return error.description
        }
        let fields = Fields(distinct: values)
        context.report(
            Event("received", from: device.name, fields: fields, echo: echoes.confirm(fields, from: device.name)))
        return nil
    }
}
