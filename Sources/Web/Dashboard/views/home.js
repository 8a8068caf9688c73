import { path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { title } from "../lib/format.js";
import { home, isAdmin, watch } from "../lib/home.js";
import { icon } from "../lib/icons.js";
import { deviceCard } from "../parts/card.js";
import { fieldInput, form } from "../parts/form.js";
import { dialog, empty, heading, outcome } from "../parts/page.js";

/** More cards than this come with a search box, and only this many are drawn at once. */
const MOST_CARDS = 120;

const columnCount = (grid) => Math.max(1, Math.floor(grid.clientWidth / 300));

function scriptButton(script, status) {
  const label = script.label === script.name ? title(script.name) : script.label;
  const run = (values) => post(path`scripts/${script.name}/run`, values).then(() => `Ran “${label}”`);
  const onclick = () => {
    // A parameter called `user` stands for whoever presses the button.
    const { user } = home.session, field = script.params.find(({ name }) => name === "user");
    const own = user && field && (field.choices?.includes(user) ?? true) ? { user } : {};
    const asked = script.params.filter(({ name }) => !(name in own));
    if (!asked.some((field) => field.required)) return status.during(() => run(own));
    const box = dialog(
      label,
      form("Run", asked.map(fieldInput), async (values) => {
        status.show(await run({ ...values, ...own }), "good");
        box.close();
      }),
    );
  };
  return h("button.script", { onclick }, icon("play"), label);
}

/** Deals cards into columns, each into the shortest. Unlike CSS columns, no card then moves when another grows. */
function deal(grid, nodes) {
  const columns = Array.from({ length: columnCount(grid) }, () => h(".stack"));
  fill(grid, columns);
  fill(columns[0], nodes);
  const [heights, totals] = [nodes.map((node) => node.offsetHeight), columns.map(() => 0)];
  nodes.forEach((node, index) => {
    const shortest = totals.indexOf(Math.min(...totals));
    totals[shortest] += heights[index];
    columns[shortest].append(node);
  });
}

function cards(devices, signal) {
  const grid = h(".cards");
  let drawn, nodes;
  const draw = (search) => {
    drawn?.abort();
    drawn = new AbortController();
    const found = devices.filter(({ name, label }) => `${name} ${label}`.toLowerCase().includes(search.toLowerCase()));
    nodes = found.slice(0, MOST_CARDS).map((device) => deviceCard(device, AbortSignal.any([signal, drawn.signal])));
    deal(grid, nodes);
  };
  // Heights are known only once the grid is in the page.
  queueMicrotask(() => draw(""));
  const refit = () => columnCount(grid) === grid.children.length || deal(grid, nodes);
  addEventListener("resize", refit, { signal });
  const label = `Search all ${devices.length} devices`;
  const oninput = (event) => draw(event.target.value);
  return [
    devices.length > MOST_CARDS && h("input", { type: "search", placeholder: label, "aria-label": label, oninput }),
    grid,
  ];
}

export function homeView(signal) {
  const devices = [...home.devices.values()];
  const [status, summary] = [outcome(), h("span")];
  const summarise = () => {
    const offline = devices.filter((device) => !device.online).length;
    fill(summary, `${devices.length} device${devices.length === 1 ? "" : "s"}`, offline > 0 && `, ${offline} offline`);
  };
  summarise();
  watch("devices", signal, summarise);
  const add = isAdmin() && h("a.button", { href: "#/add" }, icon("add"), "Add device");
  const hint = isAdmin() ? "Add one here, or in the home's YAML files." : "None is shared with you. Ask an admin.";
  return [
    heading(home.session.home, { note: summary, actions: add }),
    home.scripts.length > 0 &&
    h(
      "section.scripts",
      { "aria-label": "Scripts" },
      home.scripts.map((one) => scriptButton(one, status)),
      status.node,
    ),
    devices.length ? cards(devices, signal) : empty("device", "No devices", hint),
  ];
}
