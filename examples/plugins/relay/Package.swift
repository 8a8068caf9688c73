// swift-tools-version: 6.2
import PackageDescription

let package = Package(
    name: "relay",
    dependencies: [.package(name: "Latch", path: "../../..")],
    targets: [
        .executableTarget(name: "relay", dependencies: [.product(name: "DriverKit", package: "Latch")], path: "Sources")
    ]
)
