import DriverKit
import RuleLanguage
import Testing

@testable import Engine

/// A search is sound only if all that decides an engine's future is in its key or among its stored times. This fails
/// when a part gains a property, until someone has decided which it is. See Sources/Engine/Retiming.
struct StoredPropertyTests {
    /// Written by `writeKey`, or holds what is.
    private static let keyed = [
        "Engine": "state",
        "State": "alarms clock computed devices lanes ledger loops outboxes rules runs scenes watches whileRules",
        "Table": "elements",
        "DeviceTable": "states",
        "DeviceState": "fields isSilent outage",
        "FieldState": "isCurrent value",
        "ComputedTable": "entries",
        "ComputedTable.Entry": "lastKnown value",
        "SwitchLedger": "states",
        "SwitchState": "channels isStuck lastVagueReport usage",
        "ChannelState": "attempt channel isReportedOff lastReport onArguments owed position settled unreported",
        "ChannelState.Attempt": "id owed position",
        "OwedOff": "askedBy isPrecaution mayBeOn sender variants",
        "UnreportedOns": "isUnanswered rises",
        "Outboxes": "messages outboxes",
        "Outboxes.Outbox": "inFlight queue",
        "PendingMessage": "attempts chain device envelope isProtected isUrgent run sender",
        "Envelope": "isRepeat message",
        "CausalChain": "origin rules",
        "LoopCutter": "loops",
        "LoopCutter.Loop": "revisits",
        "RuleTable": "entries",
        "RuleTable.Entry": "enabledOverride",
        "WhileMachines": "phases",
        "Alarms": "alarms",
        "Alarms.Alarm": "plan",
        "TriggerWatches": "watches",
        "TriggerWatch": "planned",
        "TriggerWatch.Appointment": "isPaused value",
        "Lanes": "queued rules",
        "Lanes.RuleLanes": "lanes",
        "Lanes.Lane": "queue",
        "LaneID": "key rule",
        "RunStart": "chain event",
        "Scenes": "scenes",
        "RunTable": "runs",
        "Run": "chain cleanup ending frames id lane sender switched variables wait watches",
        "Run.Frame": "index kind",
        "Run.Frame.Kind":
            "branch(isThen) iterating(pass,items,outerItem) repeating(pass,count) script(callerVariables)",
        "Run.Wait": "answers",
        "Run.AwaitedAnswers": "answers heard messages",
        "Occurrence": "event topic",
        "Monitor": "positions wasTrue",
        "TruePositions": "channelsOn",
    ]

    /// Visited by `retime`.
    private static let retimed = [
        "EngineClock": "draws now resumed",
        "DeviceState": "heard loaded onlineChanged",
        "FieldState": "changed reported",
        "ComputedTable.Entry": "changed workedOut",
        "SwitchState": "nextCut",
        "UsageLog": "offSince onSince",
        "OwedOff": "expires repeatTimes since timedRepeatAt",
        "UnreportedOns": "lastSent",
        "PendingMessage": "expires notBefore retryAt",
        "WhileMachines.Phase": "active(since,lastRun,lingeringSince) holding(since)",
        "Alarms.Alarm.Plan": "interval(.0,due) schedule(.0,due,lastFired)",
        "TriggerWatch": "counting(since,interval) holding(since,event)",
        "TriggerWatch.Appointment": "due lastFired",
        "Lanes.Lane": "coolsUntil",
        "Run.Wait": "listening(until,alarm) pulse(.0,messages,latest) sleeping(until)",
        "Run.AwaitedAnswers": "until",
        "State": "timers",
        "Monitor": "clock deadline",
    ]

    /// By the reason why they decide nothing.
    private static let excused = [
        "It never changes in a search, or is empty at rest": [
            "Engine": "detail effects isAmidReport program purpose work",
            "State": "isReady",
            "EngineClock": "skew wasUnset",
            "DeviceState": "definition isConnecting isReleased",
            "ComputedTable": "outdated",
            "RuleTable.Entry": "isEnabledByDefault",
            "Alarms.Alarm": "catchUp trigger",
            "Envelope": "isWithheld",
            "Run": "isRegistered",
            "Monitor": "breach earlyEffect promise setting",
        ],
        "It follows from what is keyed": [
            "ComputedTable": "memo",
            "Outboxes.Outbox": "lastSent offs ons repeats weight",
            "Outboxes.LastSent": "chain sender",
            "WaitingOffs": "kinds oldest",
            "PendingMessage": "isRepeatable switching",
            "Switching": "channel direction index",
            "Envelope": "device",
            "Lanes.RuleLanes": "load queuedBytes",
            "Lanes.Lane": "runs",
            "RunTable": "listeners topics",
            "Run.Frame": "steps",
        ],
        "It numbers what is new, and only the order of numbers matters": [
            "EngineClock": "lastID lastRestoredID",
            "LoopCutter": "lastOrigin",
            "Lanes": "lastTicket",
        ],
        "It says what to store": [
            "State": "ownUrgency",
            "CausalChain": "isAlarm",
            "Alarms": "changes",
            "ComputedTable": "changes",
            "DeviceTable": "changes",
            "Lanes": "changes",
            "LoopCutter": "changes",
            "Outboxes": "changes",
            "RuleTable": "changes",
            "RunTable": "changes",
            "Scenes": "changes",
            "SwitchLedger": "changes",
            "TriggerWatches": "changes",
            "WhileMachines": "changes",
        ],
        "It is for people, dry runs or edits": [
            "FieldState": "retained setBy",
            "ComputedTable": "workings",
            "ChannelState": "isByLatch",
            "OwedOff": "refusal",
            "PendingMessage": "lastError mayHaveArrived",
            "RuleTable.Entry": "lastFired",
            "RunStart": "isScheduled reason",
            "Run": "isScheduled",
            "Monitor": "hasBeenTested",
        ],
        "Whatever reads it makes a search inexact": [
            "State": "windows",
            "EngineClock": "born salt",
            "Run": "draw",
            "ComputedTable.Entry": "rate",
            "Lanes.Lane": "coolingSince",
            "LoopCutter": "cooldowns",
            "LoopCutter.Loop": "isReported",
            "OwedOff": "doubtedSince firstTaken lastPrompt lastTaken promptsLeft timedRepeats",
            "SwitchState": "hasReported",
        ],
        "A search lets `max_per_day` run out at any time": [
            "UsageLog": "periods",
            "UsageLog.Period": "end start",
        ],
        "A proof assumes fewer failures a minute than their limit": [
            "DeviceState": "failures",
            "FailureCount": "count since",
        ],
    ]

    @Test func eachIsKeyedRetimedOrExcused() throws {
        var found: Set<String> = []
        for engine in try BusyHome.engines() { Self.collect(engine, into: &found) }
        Self.collect(Monitor(promiseAt: 0, of: try BusyHome.load(), at: Instant(milliseconds: 0)), into: &found)
        let tables = [Self.keyed, Self.retimed] + Self.excused.values
        let listed = tables.flatMap {
            $0.flatMap { type, names in names.split(separator: " ").map { "\(type).\($0)" } }
        }
        #expect(found.subtracting(listed).sorted() == [], "these are neither keyed, retimed nor excused")
        #expect(Set(listed).subtracting(found).sorted() == [], "these are gone, or the home below no longer makes them")
    }

    /// Every property and enum case of the engine's own types, down to what the program or DriverKit holds.
    private static func collect(_ value: Any, into found: inout Set<String>) {
        let mirror = Mirror(reflecting: value)
        let fullName = String(reflecting: mirror.subjectType)
        // A private type has its address in brackets among its names.
        let names = fullName.prefix { $0 != "<" }.split(separator: ".").dropFirst().filter { !$0.hasPrefix("(") }
        let name = names.joined(separator: ".")
        let isOwn = fullName.hasPrefix("Engine.")
        guard isOwn || fullName.hasPrefix("Swift.") || mirror.displayStyle == .tuple else { return }
        guard !isOwn || !opaqueTypes.contains(name) else { return }
        for child in mirror.children {
            if isOwn, let label = child.label {
                // A case's values are its properties.
                let payload = Mirror(reflecting: child.value)
                let isTuple = mirror.displayStyle == .enum && payload.displayStyle == .tuple
                let parts = isTuple ? payload.children.compactMap(\.label) : []
                found.insert("\(name).\(label)" + (parts.isEmpty ? "" : "(\(parts.joined(separator: ",")))"))
            }
            collect(child.value, into: &found)
        }
    }

    /// Plain values, and what is excused as a whole.
    private static let opaqueTypes: Set = [
        "Program", "Identifier", "SteadyTime", "ChangeSet", "Effects", "Reason", "Sender", "TimerQueue",
        "WindowTable", "ComputedTable.Memo", "Cleanup", "Topic",
    ]
}
