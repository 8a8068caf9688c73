import { call, get, getAll, path, post, serial } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { codeArea } from "../parts/code.js";
import { form, labelled, select } from "../parts/form.js";
import { heading, loader, outcome, panel } from "../parts/page.js";
import { timeline } from "../parts/timeline.js";

/** Unsaved work by file, as `{text, version}`. It outlives a visit to another page. */
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

function dryRunPanel(edited) {
  const result = h(".stack");
  const events = h("textarea.events", {
    name: "events",
    rows: 4,
    spellcheck: "false",
    autocapitalize: "none",
    placeholder: "tank.reading soil=12",
  });
  const field = labelled("Events", events, "One a line: DEVICE.EVENT name=value, or wait 5m. No device is touched.");
  const trial = form("Dry run", field, async () => {
    const lines = events.value.split("\n").map((line) => line.trim()).filter(Boolean);
    const { records, truncated } = await post("dry-run", { ...edited(), events: lines });
    fill(
      result,
      timeline(records, { withRules: true }),
      (truncated || !records.length) &&
        h("p.muted", truncated ? "It goes on; “latch dry-run” shows all of it." : "Nothing would happen."),
    );
  });
  return panel("Try it", trial, result);
}

function diagnosticButton({ file, line, column, severity, message, fix }, current, code) {
  const onclick = () => file === current ? code.goTo(line, column) : location.hash = path`#/editor/${file}/${line}`;
  const place = h("strong", `${file === current ? "Line" : file} ${line} `);
  return h("button", { class: severity, onclick }, place, sentence(message), fix && `; ${fix}`);
}

function workbench(file, stored) {
  const [status, verdict, faults] = [outcome(), outcome(), h(".diagnostics")];
  let { version } = drafts.get(file) ?? stored, timer;
  const edited = () => ({ path: file, text: code.area.value });
  const check = serial(() =>
    verdict.during(async () => {
      const { diagnostics } = await post("check", edited());
      code.mark(diagnostics.filter((one) => one.file === file));
      fill(faults, diagnostics.slice(0, 20).map((one) => diagnosticButton(one, file, code)));
      return diagnostics.length ? "" : "No faults";
    }, "Checking…")
  );
  const noteEdit = () => {
    if (code.area.value === stored.text.replaceAll("\r\n", "\n")) drafts.delete(file);
    else drafts.set(file, { text: code.area.value, version });
    discard.hidden = !drafts.has(file);
  };
  const code = codeArea(`Text of ${file}`, () => {
    noteEdit();
    status.show("");
    clearTimeout(timer);
    timer = setTimeout(check, 300);
  });
  const adopt = (text) => {
    code.set(text);
    noteEdit();
    check();
  };
  const save = () =>
    status.during(async () => {
      // A text area turns every line ending into LF.
      const text = stored.text.includes("\r\n") ? code.area.value.replaceAll("\n", "\r\n") : code.area.value;
      ({ version } = stored = await call("PUT", path`files/${file}`, { text, version }));
      noteEdit();
      return stored.running ? "Saved, and running" : "Saved. It will run once the other files are mended.";
    }, "Saving…");
  const reread = async () => {
    ({ version } = stored = await get(path`files/${file}`));
    adopt(stored.text);
  };
  const discard = h("button", { onclick: () => status.during(reread) }, "Discard changes");
  code.area.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });
  adopt((drafts.get(file) ?? stored).text);
  const actions = h(".row", h("button.primary", { onclick: save }, "Save"), discard, verdict.node);
  return { code, nodes: [h(".stack", code.node, actions, status.node, faults), dryRunPanel(edited)] };
}

export function editorView(_signal, wanted, line) {
  const [node, picker] = [h(".columns.workbench"), h(".row")];
  const fetching = loader(async () => {
    const files = (await getAll("files")).map((file) => file.path);
    const file = files.includes(wanted) ? wanted : files[0];
    const onchange = (event) => location.hash = path`#/editor/${event.target.value}`;
    fill(picker, select({ "aria-label": "File", onchange }, files.map((name) => [name, name]), file));
    const { code, nodes } = workbench(file, await get(path`files/${file}`));
    fill(node, nodes);
    if (line) code.goTo(Number(line));
  });
  fetching.load();
  return [heading("Editor", { back: "#/rules", actions: picker }), fetching.node, node];
}
