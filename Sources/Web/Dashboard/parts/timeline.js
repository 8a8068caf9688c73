import { h } from "../lib/dom.js";
import { formatTime, traceText } from "../lib/format.js";

const TONES = { fired: "good", delivered: "good", failed: "bad", attempt_failed: "bad", problem: "bad" };

/** Records of the journal or of a dry run. */
export function timeline(records, { withRules = false } = {}) {
  const entry = ({ at, kind, rule, text }) =>
    h(
      "li",
      { class: TONES[kind] },
      h("time", { datetime: at }, formatTime(at, true), withRules && rule && ` · ${rule}`),
      kind === "event" ? text : traceText(text),
    );
  return h("ol.timeline", records.map(entry));
}
