// Every function of the language. The tables in docs/expressions.md repeat these rows, and a test compares them.
extension FunctionSpec {
    package static let topics = [
        Topic("State and time", state),
        Topic("Windows", windows),
        Topic("Numbers", numbers),
        Topic("Text", text),
        Topic("Lists and maps", lists),
        Topic("Dates", dates),
        Topic("Conversions", conversions),
    ]

    private static let state = [
        FunctionSpec(.known, ["value"], takes: [.any], gives: .bool, "Whether it is known"),
        FunctionSpec(.default, ["value", "fallback"], "The value if it is known, else the fallback"),
        FunctionSpec(
            "age", .age, ["device.field"],
            "The time since the field's last live report or, without one, since the device was first loaded"),
        FunctionSpec(
            "since_change", .sinceChange, ["device.field"],
            "The time since it last took a new value or, if it never did, since it was first loaded"),
        FunctionSpec("is_on", .ofSwitch(.isOn), ["device.message"], "Whether that switch is on"),
        FunctionSpec("used", .ofSwitch(.used), ["device.message"], "How long that switch was on in the last 24 hours"),
        FunctionSpec("label", .label, ["device"], "Its `label`, or else its name. A group gives a list"),
        FunctionSpec("between", .between, ["start", "end"], "Whether it is now within that part of the day"),
    ]

    private static let windows = [
        FunctionSpec(.average, "The mean by time, over the part of the span in which `x` was known"),
        FunctionSpec(.minimum, "The least value"),
        FunctionSpec(.maximum, "The greatest value"),
        FunctionSpec(
            .change, "The value now, less the one at the span's start or else the first in it. Unknown while `x` is"),
        FunctionSpec(.increase, "The sum of its rises. A fall is a meter's reset, and the new value counts from zero"),
        FunctionSpec(.integral, "Value times hours: watts give watt-hours"),
        FunctionSpec(.time, "How long a bool was true"),
        FunctionSpec(.count, of: "device.event", "How often the event came"),
    ]

    private static let numbers = [
        FunctionSpec(
            .round, ["number", "decimals?"],
            "The nearest. For a duration, the second argument is the step: `round(x, 1m)`"),
        FunctionSpec(.floor, ["number", "decimals?"], "As `round`, but down"),
        FunctionSpec(.ceil, ["number", "decimals?"], "As `round`, but up"),
        FunctionSpec(.trunc, ["number"], takes: [.number], gives: .number, "Without its decimals: towards zero"),
        FunctionSpec(.abs, ["number"], "A number or a duration without its sign"),
        FunctionSpec(.min, ["values…"], "The least of several values, or of one list"),
        FunctionSpec(.max, ["values…"], "The greatest of several values, or of one list"),
        FunctionSpec(.clamp, ["value", "low", "high"], "The value, kept within those bounds"),
        FunctionSpec(.pow, ["base", "exponent"], takes: [.number], gives: .number, "The base to that power"),
        FunctionSpec(.sqrt, ["number"], takes: [.number], gives: .number, "The square root"),
        FunctionSpec(.exp, ["number"], takes: [.number], gives: .number, "e to that power"),
        FunctionSpec(.ln, ["number"], takes: [.number], gives: .number, "The natural logarithm"),
        FunctionSpec(.log10, ["number"], takes: [.number], gives: .number, "The logarithm to base 10"),
        FunctionSpec(.sin, ["degrees"], takes: [.number], gives: .number, "The sine"),
        FunctionSpec(.cos, ["degrees"], takes: [.number], gives: .number, "The cosine"),
        FunctionSpec(.tan, ["degrees"], takes: [.number], gives: .number, "The tangent"),
        FunctionSpec(
            .interpolate, ["x", "points"],
            "The value at `x` on straight lines through `[[x0, y0], …]`, and level beyond their ends. `x` may be a time of day"
        ),
        FunctionSpec(
            .random, ["low", "high"],
            "A number, not only a whole one, or a duration between the two; the same in every dry run"),
        FunctionSpec(
            .fixed, ["number", "decimals"], takes: [.number], gives: .text,
            "Text with just so many decimals, up to 15: `fixed(6, 1)` is `'6.0'`"),
    ]

    private static let text = [
        FunctionSpec(.lower, ["text"], takes: [.text], gives: .text, "In lower case"),
        FunctionSpec(.upper, ["text"], takes: [.text], gives: .text, "In upper case"),
        FunctionSpec(.trim, ["text"], takes: [.text], gives: .text, "Without white space at its ends"),
        FunctionSpec(.contains, ["whole", "part"], "The same as `part in whole`; case counts"),
        FunctionSpec(.startsWith, ["text", "start"], takes: [.text], gives: .bool, "Whether it starts so"),
        FunctionSpec(.endsWith, ["text", "end"], takes: [.text], gives: .bool, "Whether it ends so"),
        FunctionSpec(.replace, ["text", "old", "new"], takes: [.text], gives: .text, "With each `old` replaced"),
        FunctionSpec(
            .split, ["text", "separator?"], takes: [.text], gives: .list(.text),
            "A list, split at white space by default"),
        FunctionSpec(
            "matches", .pattern, ["text", "pattern"],
            "Whether a PCRE2 pattern is found anywhere in it. The pattern must be fixed; `(?i)` ignores case"),
        FunctionSpec(
            "capture", .pattern, ["text", "pattern", "group?"],
            "The first group, or the whole match if there is none; unknown if it does not match"),
    ]

    private static let lists = [
        FunctionSpec(.count, ["list"], "The number of items, keys or characters"),
        FunctionSpec(.length, ["text"], "The same as `count`"),
        FunctionSpec(.any, ["list"], takes: [.list(.bool)], gives: .bool, "Whether any item is true"),
        FunctionSpec(.all, ["list"], takes: [.list(.bool)], gives: .bool, "Whether every item is true"),
        FunctionSpec(.sum, ["list"], "The sum of numbers or durations. One unknown item makes it unknown"),
        FunctionSpec(.avg, ["list"], "Their mean, likewise"),
        FunctionSpec(.first, ["list"], "The first item"),
        FunctionSpec(.last, ["list"], "The last item"),
        FunctionSpec(.pick, ["list"], "One item at random; the same one in every dry run"),
        FunctionSpec(
            .sort, ["list", "keys?"], "The items, least first, or in the order of `keys`, a list with one key for each"),
        FunctionSpec(
            .range, ["from?", "to"], takes: [.number], gives: .list(.number),
            "The whole numbers from `from`, or 0, up to but without `to`"),
        FunctionSpec(
            .slice, ["list", "from", "to?"],
            "The items from one position up to but without another. A negative one counts from the end"),
        FunctionSpec(.join, ["list", "separator?"], "Text, with `', '` between the items by default"),
        FunctionSpec(.keys, ["map"], "A list of its keys"),
    ]

    private static let dates = [
        FunctionSpec(
            .instant, ["value"], takes: [.instant, .number, .text], gives: .instant,
            "The instant of ISO 8601 text, of a date's midnight, or of seconds since 1970. Text without an offset is local"
        ),
        FunctionSpec(.format, ["instant", "pattern"], "Local time as text, in English: `format(now, '%a %H:%M')`"),
    ]

    private static let conversions = [
        FunctionSpec(.text, ["value"], takes: [.any], gives: .text, "The value as it prints"),
        FunctionSpec(
            .number, ["value"], takes: [.number, .text, .bool], gives: .number,
            "Text as a number; 1 or 0 for true or false"),
        FunctionSpec(
            .parse, ["value"], takes: [.any], gives: .any,
            "Text, trimmed, and as a value if it is `True`, `False`, `None` or a plain number: `21.0` but not `007`"),
        FunctionSpec(
            .python, ["value"], takes: [.any], gives: .text,
            "The value as Python prints it: `True`, `[1, 'a']`, and `None` for unknown"),
        FunctionSpec(
            .bool, ["value"], takes: [.any], gives: .bool, "True or false, from words such as `on`, or 1 or 0"),
        FunctionSpec(.duration, ["text"], takes: [.duration, .text], gives: .duration, "Text as a duration"),
        FunctionSpec(
            .time, ["value"], takes: [.time, .instant, .text], gives: .time,
            "Text or an instant as a local time of day: `time(sunset)`"),
        FunctionSpec(.seconds, ["duration"], takes: [.duration], gives: .number, "A number. The reverse is `n * 1s`"),
    ]
}
