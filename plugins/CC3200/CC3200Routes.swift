import DriverKit
import Networking

extension CC3200Driver {
    /// The body of `POST provision`, besides the key; and the options of `latch cc3200 provision`.
    static let provisionOptions = [
        Field("ssid", .text, help: "The Wi-Fi network that the board should join."),
        Field(
            "security", .choice(WiFiNetwork.Security.allCases.map(\.rawValue)),
            help: "Its kind; wpa if there is a key, else open."),
        Field("save", .bool, help: "Keep the network and its key for the next board."),
        Field("label", .text, help: "What the board calls itself; by default the device's name."),
        Field("timeout", .duration, help: "How long to wait for the access point, and then for the board (2m)."),
    ]

    public func respond(to request: RouteRequest, for device: Device) async throws -> RouteResponse {
        let board = try board(for: device)
        let body = try? Value(json: request.body)
        switch (request.method, request.path) {
        case ("GET", "provision"): break
        case ("POST", "provision"):
            guard let fields = body?.map else { return .error(400, "the body must be a JSON object") }
            do { try await waitUntilListening() } catch { return .error(503, "\(error)") }
            do {
                let plan = try plan(fields, for: device, owner: request.caller?.user)
                guard await board.provision(plan) else { return .error(409, "this board is being provisioned already") }
            } catch let fault as TypeMismatch {
                return .error(400, fault.description)
            }
            return .json(await board.status, status: 202)
        case ("DELETE", "provision"): try await board.revoke()
        case ("POST", "cancel"): await board.cancelProvisioning()
        case ("POST", "factory_reset"):
            guard body?["confirm"].text == device.name else {
                return .error(400, "'confirm' must be the device's name")
            }
            do { try await board.factoryReset() } catch let error as DeliveryError { return .error(409, error.reason) }
        case ("GET", "networks"): return try savedNetworks()
        case ("DELETE", "networks"):
            let key = "network/" + (request.query["ssid"] ?? "")
            guard try context.storage.value(for: key).isKnown else { return .error(404, "no such network is saved") }
            try context.storage.set(.unknown, for: key, synced: true)
            return try savedNetworks()
        default: return .error(404, "there is no such route")
        }
        return .json(await board.status)
    }

    private func plan(_ body: Fields, for device: Device, owner: String?) throws -> Provisioning.Plan {
        let options = try (Self.provisionOptions + [Field("key", .text)]).accept(body)
        var network = Value.map(options)
        if !options.has("key"), options["security"] != "open", let ssid = options["ssid"].text {
            network = try context.storage.value(for: "network/" + ssid)
            guard network.isKnown else {
                throw TypeMismatch("that network is not saved; give its 'key', or 'security': 'open'")
            }
        }
        guard let accessPoint = device.settings["access_point"].text.flatMap(WebAddress.init) else {
            throw TypeMismatch("the setting 'access_point' must be an http address")
        }
        let timeout = options["timeout"].duration ?? .seconds(120)
        guard timeout > .zero, timeout <= .seconds(3600) else { throw TypeMismatch("'timeout' must be from 1ms to 1h") }
        let wifi = try WiFiNetwork(network)
        return Provisioning.Plan(
            form: try ProvisioningForm(
                network: wifi, name: options["label"].text ?? device.name, settings: device.settings),
            network: wifi, savesNetwork: options["save"] == true, accessPoint: accessPoint, timeout: timeout,
            owner: owner)
    }

    private func savedNetworks() throws -> RouteResponse {
        let saved = try context.storage.entries(prefix: "network/", before: nil, limit: 100).reversed()
        return .json(["networks": .list(saved.map { ["ssid": $0.value["ssid"], "security": $0.value["security"]] })])
    }
}
