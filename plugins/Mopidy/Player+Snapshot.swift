import DriverKit

extension Player {
    /// What `restore` needs, as JSON that can be stored.
    func snapshot() async throws -> Value {
        [
            "uris": .list(try await queue().map { $0["track"]["uri"] }),
            "index": try await connection.call("tracklist.index"),
            "position": try await connection.call("playback.get_time_position"),
            "playback": try await connection.playback().value,
            "volume": try await connection.call("mixer.get_volume"),
            "muted": try await connection.call("mixer.get_mute"),
        ]
    }

    func restore(_ saved: Value) async throws {
        guard let uris = saved["uris"].list, let playback = saved["playback"].text.flatMap(Playback.init) else {
            throw DeliveryError.refused("there is no snapshot to restore; send 'snapshot' first")
        }
        // The volume goes first, so that the music does not come back as loud as the announcement.
        if saved["volume"].isKnown { try await setVolume(saved["volume"]) }
        if saved["muted"].isKnown { try await setMuted(saved["muted"]) }
        let now = try await snapshot()
        let isUntouched = now["uris"] == saved["uris"] && now["index"] == saved["index"]
        if isUntouched, playback == .stopped { return try await stop() }
        if isUntouched, now["playback"] != "stopped" { return try await playback == .playing ? resume() : pause() }

        try await observer.causing(.init(movesPlayback: true, playback: playback, dropsQueue: true)) {
            try await clear()
            guard !uris.isEmpty else { return }
            let ids = Value.list(try await add(uris, named: "the snapshot"))
            guard playback != .stopped else { return }
            try await start(ids[saved["index"].integer ?? 0], named: "the snapshot")
            // A radio stream has no position to return to.
            if let position = saved["position"].integer { try? await seek(to: .milliseconds(position)) }
            guard playback == .paused else { return }
            try await connection.call("playback.pause")
            try await settle(at: .paused)
        }
    }
}
