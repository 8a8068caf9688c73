/// The keys of each kind of map in a home, with their help. The checker and the JSON Schema both read them.
struct Keys {
    let names: [String]
    let help: [String]

    init(_ pairs: KeyValuePairs<String, String>) { self.init(names: pairs.map(\.key), help: pairs.map(\.value)) }

    init(names: [String], help: [String]) {
        self.names = names
        self.help = help
    }

    static func + (left: Keys, right: Keys) -> Keys {
        Keys(names: left.names + right.names, help: left.help + right.help)
    }

    static let file = Keys([
        "home": "The home's name, time zone, position and web settings.",
        "drivers": "Settings for every device of a driver.", "devices": "Devices by name.",
        "groups": "Named lists of devices.", "values": "Named constants, lists and maps.",
        "computed": "Named expressions, which Latch keeps up to date.", "rules": "The rules.",
        "scripts": "Named lists of steps.", "tests": "What 'latch test' runs.",
        "promises": "What must hold, which 'latch prove' tries to break.",
    ])

    static let computed = Keys([
        "is": "The expression.", "unit": "Its unit, for display.", "label": "Its name in the dashboard.",
    ])

    static let sharing = Keys([
        "owner": "The member that it belongs to.", "shared": "The members who may use it, or true for all.",
        "guests": "Whether guests may use it.",
    ])

    static let placement = Keys([
        "room": "Where the dashboard shows it.", "hidden": "Whether the dashboard leaves it out.",
    ])

    static let device =
        Keys([
            "driver": "The kind of device.", "label": "Its name in the dashboard.",
            "simulate": "Answer as in a dry run, with no real device.",
            "stale_after": "How long a reading stays known, or 'never'.",
            "keep_state": "Its fields have their last values again when an outage ends.",
            "off_expires": "How long an on: false is worth trying, or 'never'.",
            "guards": "Conditions and limits on its messages.",
            "unique_id": "What 'latch discover' knows it by.",
        ]) + sharing + placement

    static let limits = Keys([
        "only_if": "A condition that must be known true while it is on.", "max_on": "The longest time on, or 'never'.",
        "min_off": "The shortest time off.", "max_per_day": "The most time on in any 24 hours.",
    ])

    static let script =
        Keys(["params": "Its parameters and their types.", "do": "Its steps.", "label": "Its name in the dashboard."])
        + sharing + placement

    static let anyRule = Keys([
        "name": "Unique in the home.", "id": "Its identity, so that it can be renamed.",
        "description": "A note for people.", "enabled": "False parks the rule.",
        "for_each": "Makes one copy of the rule for each item.", "then": "The steps to run.",
        "finally": "Steps that run however the rule ends.",
    ])

    static let whenRule = Keys([
        "when": "One trigger or a list.", "if": "A condition, judged when a trigger fires.",
        "mode": "What a trigger does while a run is still going.",
        "cooldown": "Ignores triggers for this long after a run starts.",
        "per": "Keeps mode and cooldown apart by key.",
    ])

    static let whileRule = Keys([
        "while": "The condition to follow.", "for": "How long it must be true first.",
        "until": "The condition that ends the rule.", "linger": "How long the end must hold first.",
        "if_unknown": "'end' ends the rule when its condition is unknown; 'keep' leaves it as it is.",
        "again_after": "Runs 'then' again while the rule stays active.",
    ])

    static let rule = anyRule + whenRule + whileRule

    private static let named = Keys(["id": "A name, which the run reads as event.trigger."])
    private static let held = Keys(["for": "How long that must hold before it fires."])
    private static let filter = Keys(["where": "A condition on the event."]) + named
    private static let late = Keys(["catch_up": "Fires once if it was missed by no more than this."]) + named

    /// The first key of each names its kind; so too for steps.
    static let triggers = [
        Keys(["event": "The event's name.", "from": "A device, a group or a list."]) + filter,
        Keys(["changed": "device.field", "becomes": "The new value."]) + filter + held,
        Keys(["turns": "A condition; fires when it goes from false to true."]) + held + named,
        Keys(["at": "A time of day, or sunrise or sunset with an offset.", "days": "The weekdays."]) + late,
        Keys(["cron": "Minute, hour, day, month and weekday."]) + late,
        Keys(["every": "An interval, counted from the rule's first load."]) + late,
    ]

    private static let waiting = Keys([
        "timeout": "The longest wait.", "else": "Steps for a timeout, after which the run ends.",
        "optional": "Go on after a timeout.", "as": "A variable for the outcome.",
    ])
    private static let message = Keys([
        "send": "The message's name.", "to": "A device, a group or a list.", "with": "The arguments.",
    ])
    private static let call = Keys(["run": "A script's name.", "with": "Its parameters."])

    static let steps = [
        message + Keys(["expires": "How long to keep trying.", "as": "Waits for the answer, and names it."]),
        Keys(["wait": "A duration."]),
        Keys(["wait_for": "One trigger or a list."]) + waiting,
        Keys(["wait_until": "A condition."]) + waiting,
        Keys(["let": "Variables and their expressions."]),
        Keys(["repeat": "The most passes.", "until": "A condition, judged after each pass.", "do": "The steps."]),
        Keys(["for_each": "A list; each pass has 'item'.", "do": "The steps."]),
        call,
        Keys(["stop": "The reason to end the run."]),
        Keys(["save": "A device, a group or a list, whose state is kept.", "as": "The name to restore it by."]),
        Keys(["restore": "The name that a 'save' gave."]),
        Keys(["notify": "Text for the dashboard's inbox."]),
        Keys(["enable": "A rule's name or id, or a list."]),
        Keys(["disable": "A rule's name or id, or a list."]),
        Keys(["choose": "A list of {if, then}; the first that is true runs.", "else": "Steps for when all are false."]),
        option + Keys(["else": "Steps for false."]),
    ]

    static let option = Keys(["if": "A condition.", "then": "Steps for true."])

    static let promise = Keys([
        "name": "Unique among the promises.", "description": "A note for people.",
        "for_each": "Makes one copy of the promise for each item.",
        "never": "A condition that must not be true, or a trigger or message that must not happen.",
        "always": "A condition that must not be false.", "longer_than": "How long 'never' lets its condition last.",
        "whenever": "A condition turning true, a trigger or a message.", "expect": "What must follow.",
        "within": "How soon 'expect' must follow.", "for": "How long 'never' or 'always' holds after 'whenever'.",
        "possible": "A condition, trigger or message that some history must reach.",
        "if": "Only what happens while this is true counts.", "unless": "A condition that cancels what is open.",
        "despite": "The faults that it must survive.", "assume": "A condition that no input may turn false.",
        "samples": "Values to try, by field.",
    ])

    static let faults = Keys([
        "offline": "By device, the longest outage, or 'forever'.", "down": "The longest time from a kill to a start.",
        "by_hand": "Fields that a person may change.", "slow": "By device, the longest time that an attempt takes.",
        "flaky": "By device, the most attempts in a row that fail.",
    ])

    static let promisedMessage = message

    private static let keeps = Keys(["keeps": "Promises that must not have been broken."])
    private static let breaks = Keys(["breaks": "Promises that must have been broken."])

    static let test =
        Keys([
            "name": "Unique among the tests.", "start": "The date and time at which it starts.",
            "before_start": "What becomes of the attempts that the start itself makes.", "steps": "What happens.",
            "rules": "The only rules that run.", "watch": "The only devices that 'expect' looks at.",
        ]) + keeps + breaks

    /// The steps that say what becomes of an attempt.
    static let attemptSteps = [
        Keys(["drop": "A device whose next message is acknowledged and lost."]),
        Keys(["hold": "A device whose next attempt stays in flight."]),
        Keys(["deliver": "A device that takes its held or next attempt."]),
        Keys(["fail": "A device whose held or next attempt fails.", "as": "What became of the message."]),
    ]

    static let testSteps =
        [
            Keys([
                "event": "The event's name.", "from": "A device, or 'latch' for stop, start and problem.",
                "with": "Its fields.", "no_reading": "Fields that it reports as unknown.",
                "echo": "Whether it confirms a message.", "replayed": "Whether it is old, as a retained message is.",
            ]),
            Keys(["wait": "Moves the clock."]),
            Keys(["expect": "Exactly the messages since the last 'expect', in order."]),
            Keys(["assert": "A condition that must be true now."]),
            message, call, keeps, breaks,
        ] + attemptSteps

    static let expectation = message + Keys(["at": "When the device takes it."])
}
