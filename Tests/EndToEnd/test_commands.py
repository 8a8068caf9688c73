"""The commands that need no daemon."""

import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest
from harness import PROGRAM, ROOT, json_lines, write

HOME = """
    home: {timezone: Europe/Amsterdam}
    devices:
      tank: {driver: hydroponics}
      out: {driver: chat}
      house: {driver: virtual, state: {night: {type: bool, initial: false}}, events: {card: {id: text}}}
    rules:
      - name: Dry soil
        while: tank.soil < 35
        for: 5m
        then: {send: pump, to: tank, with: {on: true}}
        finally: {send: pump, to: tank, with: {on: false}}
      - name: Greet
        when: {event: card, from: house}
        if: not house.night
        then: {send: say, to: out, with: {text: "Hello {{ event.id }}"}}
      - name: Noon
        when: {at: "12:00"}
        then: {send: say, to: out, with: {text: noon}}
    """
EVENTS = (
    '{"at": "2026-06-01T08:00:00Z", "event": "reading", "from": "tank", "with": {"soil": 20, "water_ok": true}}\n'
    '{"at": "2026-06-01 10:06", "event": "card", "from": "house", "with": {"id": "Zoë 🌱"}}\n'
)
SENT = [
    {"at": "2026-06-01T08:05:00Z", "rule": "Dry soil", "send": "pump", "to": "tank", "with": {"on": True}},
    {"at": "2026-06-01T08:06:00Z", "rule": "Greet", "send": "say", "to": "out", "with": {"text": "Hello Zoë 🌱"}},
    {"at": "2026-06-01T08:10:00Z", "rule": "guard", "send": "pump", "to": "tank", "with": {"on": False}},
]


@pytest.fixture(autouse=True)
def home(tmp_path):
    return write(tmp_path / "rules/home.yaml", HOME)


def sent(result):
    return [line for line in json_lines(result.stdout) if "send" in line]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "name a command"),
        (["chekc"], "did you mean 'check'?"),
        (["check", "--strcit"], "did you mean '--strict'?"),
        (["check", "a", "b"], "'b' is one argument too many"),
        (["check", "--json=yes"], "takes no value"),
        (["why"], "RULE is missing"),
        (["plugin"], "needs a subcommand"),
        (["send", "desk"], "not of the form DEVICE.NAME"),
        (["dry-run", "--until"], "needs a value"),
        (["dry-run", "--start", "noon"], "needs a time such as"),
        (["replay", "--since", "7"], "needs a duration such as 7d"),
        (["completions", "csh"], "bash, zsh or fish"),
    ],
)
def test_wrong_usage_exits_2_with_a_hint(latch, arguments, hint):
    result = latch(*arguments, status=2)
    assert hint in result.stderr
    assert result.stdout == ""


def test_every_command_has_help_and_is_in_the_manual_and_the_docs(latch):
    names = [line[2:].split("  ")[0] for line in latch("--help").stdout.splitlines() if line.startswith("  ")]
    manual, docs = latch("manual").stdout.replace("\\-", "-"), (ROOT / "docs/commands.md").read_text()
    assert {"run", "check", "dry-run", "plugin check"} < set(names)
    for name in names:
        assert latch(*name.split(), "--help").stdout.startswith(f"Usage: latch {name}")
        assert f"latch {name}" in manual
        assert f"latch {name.split()[0]}" in docs
    assert latch("--version").stdout.startswith("latch 1.")


def test_help_may_be_asked_for_twice(latch):
    overview = latch("--help").stdout
    for words in (["help", "help"], ["help", "--help"], ["-h", "-h"]):
        assert latch(*words).stdout == overview
    assert latch("help", "help", "check").stdout.startswith("Usage: latch check")


def test_check_reports_every_fault_on_standard_error(latch, home):
    assert latch("check").stdout == "rules: 3 devices and 3 rules, no faults\n"
    home.write_text(home.read_text().replace("tank.soil", "tank.soill").replace("from: house", "from: huose"))
    result = latch("check", status=1)
    assert result.stdout == ""
    assert "rules/home.yaml:9:17: error:" in result.stderr and "did you mean 'soil'?" in result.stderr
    assert "did you mean 'house'?" in result.stderr and "\x1b" not in result.stderr
    assert [line["line"] for line in json_lines(latch("check", "--json", status=1).stdout)] == [9, 14]
    assert "cannot read nowhere" in latch("check", "nowhere", status=1).stderr


def test_strict_makes_a_warning_an_error(latch, tmp_path):
    write(tmp_path / "rules/more.yaml", "rules: {name: Slow, when: {event: card, from: house}, then: {wait: 1m}}")
    assert "warning:" in latch("check").stderr
    assert "error:" in latch("check", "--strict", status=1).stderr


def test_a_terminal_gets_colour(tmp_path, home):
    home.write_text("rulez: []")
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "check"], cwd=tmp_path, stderr=theirs, env={"TERM": "xterm"}, check=False)
    assert b"\x1b[1;31merror:" in os.read(ours, 4096)


def test_a_dry_run_says_what_would_be_sent_and_why_not(latch, tmp_path):
    events = ["--event", "house.report night=on", "--event", "house.card id=007", "--event", "tank.reading soil=50"]
    timeline = latch("dry-run", *events, "--start", "2026-06-01 11:00", "--until", "1h").stdout
    assert "Greet: did not fire: `not house.night` was false (house.night = true since 11:00)" in timeline
    assert "Dry soil: did not fire: `tank.soil < 35` was false (tank.soil = 50" in timeline
    assert "2026-06-01 12:00:00    Noon: sent out.say text=noon" in timeline
    assert timeline.endswith("1 message would be sent by 2026-06-01 12:00:00 (Europe/Amsterdam).\n")
    assert os.listdir(tmp_path) == ["rules"]


@pytest.mark.parametrize(
    "saved",
    [
        EVENTS.encode(),
        EVENTS.encode("utf-8-sig"),
        EVENTS.encode("utf-16"),
        EVENTS.encode("utf-16-be"),
        EVENTS.replace("\n", "\r\n").encode(),
        EVENTS.replace("\n", "\r").encode(),
        EVENTS.replace("\n", "\n \t\n\n").encode(),
        EVENTS.strip().encode(),
        *[
            (" " * pad + EVENTS).encode("utf-16-le")
            for pad in range(32_768 - EVENTS.index("🌱") - 2, 32_768 - EVENTS.index("🌱") + 1)
        ],
    ],
    ids=lambda saved: f"{len(saved)}-{saved[:2].hex()}-{saved[-2:].hex()}",
)
def test_an_events_file_reads_the_same_however_it_was_saved(latch, tmp_path, saved):
    (tmp_path / "events").write_bytes(saved)
    assert sent(latch("dry-run", "--events", "events", "--json")) == SENT


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "invalid JSON"),
        ("[]", "one JSON object"),
        ('{"event": "card", "from": "huose"}', "did you mean 'house'?"),
        ('{"event": "reading", "from": "tank", "with": {"soil": "wet"}}', "'soil' must be a number"),
        ('{"event": "card", "from": "house", "at": "2026-05-01T00:00:00Z"}', "sort the events by time"),
        ('{"event": "card", "from": "house", "at": "soon"}', "'at' must be a time"),
        ("[" * 65 + "]" * 65, "limit of 64"),
    ],
)
def test_a_bad_event_is_refused_with_its_line(latch, line, cause):
    error = latch("dry-run", "--events", "-", input=f"{EVENTS}\r\n{line}\n", status=1).stderr
    assert error.startswith("error: standard input:4: ") and cause in error


@pytest.mark.parametrize(("size", "status"), [(1 << 20, 0), ((1 << 20) + 1, 1)])
def test_an_event_may_have_a_mebibyte(latch, size, status):
    line = '{"event": "card", "from": "house", "with": {"id": "%s"}}'
    result = latch("dry-run", "--events", "-", input=line % ("x" * (size - len(line) + 2)), status=status)
    assert ("limit of 1 MiB" in result.stderr) == bool(status)


def test_a_dry_run_keeps_to_its_start_and_end(latch):
    assert sent(latch("dry-run", "--events", "-", "--json", "--until", "2026-06-01 10:05", input=EVENTS)) == SENT[:1]
    late = latch("dry-run", "--events", "-", "--json", "--start", "2026-06-01 10:01", input=EVENTS)
    assert sent(late) == SENT[1:2] and "left out 1 event" in late.stderr


def test_a_failing_test_shows_expected_actual_and_trace(latch, tmp_path):
    write(
        tmp_path / "rules/tests.yaml",
        """
        tests:
          - name: Greets
            steps: [{event: card, from: house, with: {id: A}}, {expect: {send: say, to: out}}]
          - name: Wrong <&> "name"
            steps: [{event: card, from: house, with: {id: B}}, {expect: {send: say, to: out, with: {text: Bye}}}]
        """,
    )
    report = latch("test", "--junit", "report.xml", status=1).stdout
    for part in [
        "ok    Greets",
        "> out.say text=Bye",
        '> out.say text="Hello B"',
        "Greet: fired",
        "1 passed, 1 failed",
    ]:
        assert part in report
    assert report.endswith("No test fired:\n  Dry soil\n  Noon\n")
    cases = ElementTree.parse(tmp_path / "report.xml").findall("testsuite/testcase")
    assert [(case.get("name"), len(case)) for case in cases] == [("Greets", 0), ('Wrong <&> "name"', 1)]
    assert json_lines(latch("test", "--json", status=1).stdout)[-1]["failed"] == 1
    assert "1 passed, 0 failed" in latch("test", "--filter", "greets").stdout


def test_init_makes_a_home_that_passes_and_overwrites_nothing(latch, tmp_path, home):
    latch("init", "new/place")
    assert (tmp_path / "new/place/home.yaml").read_text() == (ROOT / "rules/home.yaml").read_text()
    latch("check", "--strict", "new/place")
    assert "No test fired" not in latch("test", "new/place", env={"TZ": "Pacific/Auckland"}).stdout
    assert "holds a home already" in latch("init", status=1).stderr
    assert "Greet" in home.read_text()


def test_drivers_are_described_from_their_manifests(latch):
    names = [manifest["name"] for manifest in json_lines(latch("drivers", "--json").stdout)]
    assert names == [line.split()[0] for line in latch("drivers").stdout.splitlines()]
    assert sorted(names) == sorted(folder.name.lower() for folder in (ROOT / "plugins").iterdir())
    assert "only_if: water_ok, max_on: 5m" in latch("drivers", "hydroponics").stdout
    assert "did you mean 'mopidy'?" in latch("drivers", "mopidi", status=1).stderr
    assert "$schema" in json.loads(latch("schema").stdout)


@pytest.mark.parametrize(
    ("words", "offered"), [("dr", "dry-run drivers"), ("plugin ''", "check"), ("test rules --j", "--junit --json")]
)
def test_bash_completes_commands_and_options(latch, words, offered):
    script = latch("completions", "bash").stdout
    script += f"COMP_WORDS=(latch {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _latch; echo ${{COMPREPLY[@]}}"
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


def test_output_that_cannot_be_written_is_an_error(tmp_path):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [PROGRAM, "schema"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (result.returncode, result.stderr) == (1, "error: cannot write the output: no space left on device\n")
