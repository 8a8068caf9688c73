import DriverKit
import Testing

@testable import RuleLanguage

/// Each line is an expression, ` => `, and its value in `SampleScope` as JSON.
private func table(_ text: String) -> [String] { text.split(separator: "\n").map(String.init) }

private let operators = table(
    #"""
    1 + 2 * 3 - 4 / 8 => 6.5
    -(tank.soil + 1) * 2 => -42
    10 - 3 - 2 => 5
    (now.hour - 10) % 24 => 22
    1.5e2 + .5 => 150.5
    not tank.soil > 30 and tank.water_ok => true
    true or false and false => true
    'dry' if tank.soil < limit else 'wet' if tank.soil > 60 else 'fine' => "dry"
    desk.led in ['on', 'blink'] => false
    desk.led not in ['on', 'blink'] => true
    'it' in event.text => true
    '0000' in people => true
    'a' + "b" < 'b' => true
    'it\'s' => "it's"
    [1, 2] + [3] => [1,2,3]
    [[4, 5, 6][0], [4, 5, 6][-1], [4, 5, 6][3]] => [4,6,null]
    [1h30m / 2, 2 * 45s, 1h / 30m, 100m % 1h] => ["45m","1m30s",2,"40m"]
    [23:30 + 1h, 08:00 - 07:15, 7:30pm] => ["00:30","45m","19:30"]
    now + 1d - now => "1d"
    [now.hour, now.minute, now.weekday, now.day, now.month, now.year] => [8,30,"mon",1,6,2026]
    [now.date, now.time] => ["2026-06-01","08:30:15"]
    sun.up and sun.elevation > 24 and sun.elevation < 26 and sunrise < now and now < sunset => true
    [event.from, event.name, event.echo] => ["lounge","message",false]
    tanks.soil => [20,null]
    ([] + ([tank] if tank.online else []) + [spare]).soil => [20,null]
    [x.name for x in tanks if not x.online] => ["spare"]
    [[x * y for y in [1, 2]] for x in [10, 20]] => [[10,20],[20,40]]
    people['04a1'].volume + 1 => 13
    people['0000'].quiet > now.time => true
    [pause * 2, code + 1, text(code)] => ["3m",8,"007"]
    """#)

private let unknowns = table(
    #"""
    tank.temp + 1 => null
    tank.temp == tank.temp => null
    not tank.temp > 3 => null
    [true or spare.water_ok, spare.water_ok or tank.water_ok, false or spare.water_ok] => [true,true,null]
    [false and spare.water_ok, spare.water_ok and tank.soil > 99, true and spare.water_ok] => [false,false,null]
    1 if spare.water_ok else 2 => null
    [tank.soil / 0, tank.soil % 0, 1m / 0, 1e308 * tank.soil] => [null,null,null,null]
    [known(tank.temp), known(tank.soil), spare.online] => [false,true,false]
    [default(tank.temp, 18), default(tank.soil, 18), default(tank.temp, 'none')] => [18,20,"none"]
    age(spare.soil) => "1m30s"
    people[event.text].name => null
    [any(tanks.water_ok), all(tanks.water_ok), avg(tanks.soil), max(tanks.soil)] => [true,null,null,null]
    avg([x for x in tanks.soil if known(x)]) => 20
    [x.name for x in tanks if x.soil < 50] => ["tank"]
    [20 in tanks.soil, 21 in tanks.soil] => [true,null]
    [lower(music.title), matches(music.title, 'a')] => [null,null]
    36500d * tank.soil => null
    """#)

private let functions = table(
    #"""
    [lower(event.text), upper('é'), trim('  a b\n')] => ["play it again","É","a b"]
    [length('héé'), length([1]), count(tanks), count(people)] => [3,1,2,2]
    [contains(event.text, 'it'), contains(event.text, 'IT'), contains([1, 2], 2)] => [true,false,true]
    [starts_with(event.text, 'Play'), ends_with(event.text, 'Play')] => [true,false]
    replace('aaa.b', 'a', 'aa') => "aaaaaa.b"
    [split(' a  b '), split('a,,b', ',')] => [["a","b"],["a","","b"]]
    [matches(event.text, '(?i)again$'), matches(event.text, '^\d+')] => [true,false]
    [capture(event.text, '(\w+) (\w+)'), capture(event.text, '(\w+) (\w+)', 2)] => ["Play","it"]
    [capture(event.text, '[A-Z]{2,}'), capture(event.text, 'stop (.*)')] => ["AGAIN",null]
    [round(2.5), round(-2.5), round(21.456, 1), floor(-1.5), ceil(1.01, 1), abs(-3)] => [3,-3,21.5,-2,1.1,3]
    [trunc(2.7), trunc(-2.7), parse('21.0'), parse('-.5'), parse(true)] => [2,-2,21,-0.5,true]
    [parse(' True'), parse('False'), known(parse('None')), parse(' none ')] => [true,false,false,"none"]
    python([true, 1.5, 'a', 'it\'s', {b: [1 / 0]}]) + python('!') => "[True, 1.5, 'a', \"it's\", {'b': [None]}]!"
    [parse('007'), parse('1e3'), parse('1.2.3'), parse('-'), parse('1234567890123456')] => ["007","1e3","1.2.3","-","1234567890123456"]
    [floor(4.35, 2), ceil(1.1, 2), floor(0.29, 2), round(1.005, 2), round(1250, -2)] => [4.35,1.1,0.29,1.01,1300]
    [round(100s, 1m), floor(100s, 1m), round(1600ms), abs(-1m)] => ["2m","1m","2s","1m"]
    [min(3, 1, 2), max([3, 1]), min(1h, 5m), max('a', 'b'), min([])] => [1,3,"5m","b",null]
    [clamp(140, 0, 100), clamp(-1, 0, 100), clamp(5m, 1m, 1h)] => [100,0,"5m"]
    [is_on(tank.pump), used(tanks.pump)] => [false,["0s","0s"]]
    [any([]), all([]), any([false, true]), all([false, true])] => [false,true,true,false]
    [sum([1, 2]), sum([]), avg([1, 2]), avg([]), avg([1m, 2m])] => [3,0,1.5,null,"1m30s"]
    [join([1, 'a']), join(tanks, ' & '), join([])] => ["1, a","tank & spare",""]
    [first([1, 2]), last([1, 2]), first([]), pick([7]), pick([])] => [1,2,null,7,null]
    [sort([10, 9]), sort(['b', 'a']), keys(people)] => [[9,10],["a","b"],["04a1","0000"]]
    [text(1.0), number(' 12.5 '), number('x'), number(true), bool('ON')] => ["1",12.5,null,1,true]
    [duration('5 min'), duration('5'), time('7pm'), time(now), seconds(1m)] => ["5m",null,"19:00","08:30:15",60]
    [between(08:30:15, 09:00), between(08:00, 08:30:15), between(22:00, 09:00)] => [true,false,true]
    [between(sunrise, sunset), between(sunset + 90m, sunrise), between(sunrise + 4h, 23:00)] => [true,false,false]
    """#)

private let numbers = table(
    #"""
    [exp(0), round(exp(1), 5), ln(exp(2)), log10(1000), pow(2, 10), pow(1.1, 2), sqrt(0.09)] => [1,2.71828,2,3,1024,1.21,0.3]
    [ln(0), ln(-1), sqrt(-1), exp(1000), pow(10, 400), pow(-8, 0.5), pow(0, -1)] => [null,null,null,null,null,null,null]
    [sin(30), sin(180), sin(-450), cos(60), cos(90), tan(45), tan(90), tan(180)] => [0.5,0,-1,0.5,0,1,null,0]
    [interpolate(x, [[-10, 55], [10, 35]]) for x in [-20, -10, 0, 5, 10, 20]] => [55,55,45,40,35,35]
    [interpolate(0, [[10, 35], [-10, 55]]), interpolate(1, [[0, 0], [1, 1], [1, 5], [2, 9]])] => [45,5]
    [interpolate(07:00, [[06:00, 0], [08:00, 100]]), interpolate(tank.soil, [[0, 1m], [40, 3m]])] => [50,"2m"]
    [interpolate(1, []), interpolate(1, [[1]]), interpolate(tank.temp, [[0, 1]])] => [null,null,null]
    [random(3, 3), random(5m, 5m), random(-1e308, 1e308), random(0, tank.temp)] => [3,"5m",null,null]
    [fixed(6, 1), fixed(1.005, 2), fixed(-0.01, 1), fixed(2.5, 0), fixed(1e20, 1)] => ["6.0","1.01","0.0","3","100000000000000000000.0"]
    [fixed(1, -1), fixed(1, 16), fixed(1, 0.5)] => [null,null,null]
    """#)

private let lists = table(
    #"""
    [range(3), range(-1, 2), range(0), range(5, 2), range(1.5), range(1e15)] => [[0,1,2],[-1,0,1],[],[],null,null]
    [slice([1, 2, 3, 4], 1, 3), slice([1, 2, 3], -2), slice([1, 2], 1, 9), slice([1, 2], 2, 1)] => [[2,3],[2,3],[2],[]]
    [sort(['a', 'b', 'c'], [2, 1, 1]), sort([1, 2], [1]), sort(tanks, tanks.soil)] => [["b","c","a"],null,null]
    {a: 1, 'b c': [tank.soil], 3: {in: {}},} => {"a":1,"b c":[20],"3":{"in":{}}}
    [{a: {b: tank.soil}}.a.b, {on: 1, off: 0}[desk.led], 'a' in {a:1}] => [20,0,true]
    {{ {a: {b: 1}}}} => {"a":{"b":1}}
    [label(tank), label(event.from), label(tanks), label(event.text)] => ["tank","lounge",["tank","spare"],null]
    """#)

private let dates = table(
    #"""
    [instant('2026-05-01'), instant('2026-01-01 08:00'), instant(86400)] => ["2026-04-30T22:00:00Z","2026-01-01T07:00:00Z","1970-01-02T00:00:00Z"]
    [instant(x) for x in ['20260501T080000Z', ' 2026-05-01T10:00+02:00', '1777622400']] => ["2026-05-01T08:00:00Z","2026-05-01T08:00:00Z","2026-05-01T08:00:00Z"]
    [instant('2026-02-30'), instant('soon'), instant(''), instant(1e300), instant(music.title)] => [null,null,null,null,null]
    [(now + 1d).weekday, (now - 9h).date, sunrise.hour, now.week, now.day_of_year] => ["tue","2026-05-31",5,23,152]
    [instant(x).week for x in ['2027-01-03', '2027-01-04', '2024-12-30', '2021-01-01']] => [53,1,1,53]
    [time(instant('2026-06-01T22:30:00Z')), instant('2024-12-31').day_of_year] => ["00:30",366]
    format(now, '%a %-d %B %Y, %H:%M:%S %z, week %V, %j') => "Mon 1 June 2026, 08:30:15 +0200, week 23, 152"
    [format(now, '%s 100%% %Q %999999Y é%'), format('2026-05-01', '%A')] => ["1780295415 100% %Q %999999Y é%","Friday"]
    round(sun.azimuth, -1) => 90
    [between(05:00, 05:00 + 24h), between(09:00 - 30h, 09:00), between(09:00, 09:00 + 0h)] => [true,true,false]
    [between(09:00, 09:00 + (tank.soil + 4) * 1h), between(22:00, 21:00 + 2h)] => [true,false]
    """#)

/// The sample has no past. The engine's tests give these their real values.
private let windows = table(
    #"""
    [avg_over(tank.soil, 1h), min_over(tanks.soil, today), max_over(tank.soil, 1s)] => [null,[null,null],null]
    [change_over(tank.soil, 5m), increase_over(tank.soil, today), integral_over(tank.soil, 1d)] => [null,null,null]
    [time_over(tank.water_ok, 1h), count_over(desk.pressed, 1h), since_change(tank.soil)] => [null,null,"0s"]
    """#)

private let templates = table(
    #"""
    {{ tank.soil }} => 20
    {{ tank.soil }}% => "20%"
    {{ tank.temp }} and {{ 1 > 2 }} => "unknown and false"
    {{ tanks }}: {{ 90s }} at {{ 7:05 }} => "tank, spare: 1m30s at 07:05"
    {{ 0.1 + 0.2 }} or {{ 21.7 - 20 }} or {{ 1 / 3 }} => "0.3 or 1.7 or 0.3333333333333333"
    {{ [21.7 - 21.6 == 0.1, 0.3 / 0.1, 1.1 * 3, 0.3 % 0.1, 1 / 3 * 3] }} => [true,3,3.3,0,1]
    {{ '{{' }} x }} => "{{ x }}"
    {{ '}}' }}! => "}}!"
    """#)

@Test(arguments: operators + unknowns + functions + numbers + lists + dates + windows + templates)
func anExpressionGivesItsValueAlsoAfterBeingSaved(line: String) throws {
    let parts = line.pieces(around: " => ")
    let compiled = try expression(parts[0])
    #expect(compiled.evaluate(in: SampleScope()).json == parts[1])
    guard case .wait(let restored) = [Step](saved: try Value(json: [Step.wait(compiled)].saved.jsonBytes))?.first
    else { throw TypeMismatch("it could not be read back") }
    #expect(restored.evaluate(in: SampleScope()).json == parts[1])
}

@Test func theTablesCoverEveryFunction() {
    let all = (unknowns + functions + numbers + lists + dates + windows).joined()
    #expect(Compiler.functionNames.filter { !all.includes($0 + "(") } == [])
}

@Test(arguments: ["0000", "1685E6", "true", "{{ tank.soil }}", "[1]"])
func textFromADeviceStaysText(text: String) throws {
    #expect(try expression("{{ event.text }}").evaluate(in: SampleScope(text: text)) == .text(text))
}

@Test func pickFollowsItsSeedAndReachesEveryItem() throws {
    let pick = try expression("pick([1, 2, 3])")
    func draws() -> [Value] { (0..<50).map { pick.evaluate(in: SampleScope(seed: $0)) } }
    #expect(draws() == draws() && Set(draws()) == [1, 2, 3])
}

@Test(arguments: [
    "matches(event.text, '^(a+)+$')", "matches(event.text, '(a*)*\\1b|a.*a.*a.*a.*[bc]')",
    "replace(event.text, 'a', event.text)", "count([range(60000) for x in range(60000)])",
    "format(now, replace(event.text, 'a', join(['%c' for x in range(100)], '')))",
    "count([[[1 for c in split(event.text, 'a')] for b in split(event.text, 'a')] for a in split(event.text, 'a')])",
])
func runawayWorkGivesUnknown(source: String) throws {
    let scope = SampleScope(text: String(repeating: "a", count: 2000) + "!")
    #expect(try expression(source).evaluate(in: scope) == .unknown)
}

@Test func readingsNameTheSideThatDecided() throws {
    let readings = try expression("tank.water_ok and tank.soil > 30").readings(in: SampleScope())
    #expect(readings.map { "\($0.label)=\($0.value)" } == ["tank.soil=20"])
    #expect(try expression("any(tanks.water_ok)").reads.map(\.description) == ["tank.water_ok", "spare.water_ok"])
}

/// The engine sleeps until `nextChange`, so no change may come sooner.
@Test(arguments: [
    "between(22:00, 06:00)", "between(sunset - 15m, sunrise + 1h)", "now.hour >= 9", "now.minute == 45", "sun.up",
    "now.weekday == 'tue'", "age(tank.soil) > 10m", "now.time >= 12:15", "now > sunset - 1h",
    "any([age(x.soil) >= 2h for x in tanks])", "seconds(age(tank.soil)) > 4000", "age(tank.soil) * 2 > 1h",
    "now.day_of_year == 153", "(now + 6d).week == 24", "(now + 100s).hour == 10", "(now - 90s).weekday == 'tue'",
    "(now + 30m).time >= 12:15", "now - instant('2026-06-01') > 20h",
])
func aConditionChangesOnlyWhenItSaysItMay(source: String) throws {
    let condition = try expression(source)
    var scope = SampleScope()
    var (value, due, changes) = (condition.evaluate(in: scope), condition.nextChange(in: scope), 0)
    for _ in 0..<600 {
        let sample = scope.now + .seconds(173)
        scope.now = min(sample, due ?? sample)
        let current = condition.evaluate(in: scope)
        if scope.now == due {
            changes += current == value ? 0 : 1
            (value, due) = (current, condition.nextChange(in: scope))
            try #require(due.map { $0 > scope.now } ?? true)
        }
        try #require(current == value, "at \(scope.now)")
    }
    #expect(changes > 0)
}

@Test func aConditionOnStateAloneNeverWakes() throws {
    #expect(try expression("tank.soil < limit").nextChange(in: SampleScope()) == nil)
}
