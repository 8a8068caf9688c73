// A text area for YAML, with line numbers, colours, and the faulty lines marked.
import { fill, h } from "../lib/dom.js";

const TOKEN = /("(?:[^"\\]|\\.)*"|'[^']*')|((?:^|\s)#.*)|(\b\w+(?=:(?:\s|$)))/g;
const KINDS = ["quoted", "comment", "key"];
const LINE_HEIGHT = 20;

function coloured(line) {
  if (line.length > 1000) return line;
  // Splitting on a pattern with three groups gives plain text, then one piece for each group, and so on.
  return line.split(TOKEN).map((piece, index) => index % 4 && piece ? h(`span.${KINDS[index % 4 - 1]}`, piece) : piece);
}

export function codeArea(label, oninput) {
  const area = h("textarea", {
    "aria-label": label,
    spellcheck: "false",
    autocapitalize: "none",
    autocomplete: "off",
    wrap: "off",
  });
  const copy = h("pre", { "aria-hidden": "true" });
  let severities = new Map();
  /** Only the lines in view are painted, so that a long file types as fast as a short one. */
  const paint = () => {
    const first = Math.max(0, Math.floor(area.scrollTop / LINE_HEIGHT) - 1);
    const lines = area.value.split("\n").slice(first, first + 120);
    fill(
      copy,
      lines.map((line, index) => h("span.line", { class: severities.get(first + index + 1) }, coloured(line))),
    );
    copy.style.counterReset = `line ${first}`;
    copy.style.translate = `${-area.scrollLeft}px ${first * LINE_HEIGHT - area.scrollTop}px`;
  };
  area.onscroll = paint;
  area.oninput = () => {
    paint();
    oninput();
  };
  area.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
    // The one way to insert text that keeps the browser's undo history.
    if (document.execCommand("insertText", false, `\n${line.match(/^ *(- )?/)[0].replace("-", " ")}`)) {
      event.preventDefault();
    }
  };
  return {
    node: h(".code", copy, area),
    area,
    set(text) {
      area.value = text;
      paint();
    },
    mark(diagnostics) {
      severities = new Map(diagnostics.toReversed().map(({ line, severity }) => [line, severity]));
      paint();
    },
    goTo(line, column = 1) {
      const offset = area.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
      area.focus();
      area.setSelectionRange(offset, offset);
      area.scrollTop = (line - 4) * LINE_HEIGHT;
    },
  };
}
