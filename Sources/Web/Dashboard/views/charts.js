import { get, path, serial } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { isNumeric, relative, title } from "../lib/format.js";
import { follow, home } from "../lib/home.js";
import { icon } from "../lib/icons.js";
import { deviceName, valueWithUnit } from "../parts/card.js";
import { chart } from "../parts/chart.js";
import { select } from "../parts/form.js";
import { empty, heading, loader, tabs } from "../parts/page.js";

const RANGES = new Map([
  ["minutes", { since: "1h", step: "minute", text: "the last hour" }],
  ["hours", { since: "24h", step: "minute", text: "the last 24 hours" }],
  ["days", { since: "30d", step: "hour", text: "the last 30 days" }],
  ["months", { since: "365d", step: "day", text: "the last year" }],
]);

const numericFields = (device) => device.manifest.state.filter(isNumeric);

function plot(route, label, range, signal) {
  const node = h(".plot");
  let history;
  const draw = () => {
    if (!history) return;
    if (history.points.length) fill(node, chart(history, label, node.clientWidth));
    else fill(node, empty("charts", "No readings", `Nothing was reported in ${range.text}.`));
  };
  const fetching = loader(serial(async () => {
    history = await get(route);
    draw();
  }));
  const timer = setInterval(() => node.matches(":hover, :focus-within") || fetching.load(), 15_000);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("resize", draw, { signal });
  fetching.load();
  return [fetching.node, node];
}

function tile(device, field, href, current, signal) {
  const [value, age] = [h("strong"), h("small")];
  follow(device, signal, ({ state, last }) => {
    fill(value, valueWithUnit(state[field.name], field));
    fill(age, last[field.name]?.reported ? relative(last[field.name].reported) : "never reported");
  });
  return h("a.tile", { href, "aria-current": current && "page" }, h("span", title(field.name)), value, age);
}

export function chartsView(signal, name, fieldName, rangeName) {
  const devices = [...home.devices.values()].filter((one) => numericFields(one).length);
  const device = devices.find((one) => one.name === name) ??
    devices.find((one) => numericFields(one).some((field) => field.measured)) ?? devices[0];
  if (!device) return [heading("Charts"), empty("charts", "Nothing to chart", "No device of yours reports a number.")];
  const fields = numericFields(device);
  const field = fields.find((one) => one.name === fieldName) ?? fields[0];
  const chosen = RANGES.has(rangeName) ? rangeName : "hours", range = RANGES.get(chosen);
  const link = (field, range) => path`#/charts/${device.name}/${field.name}/${range}`;
  const route = path`devices/${device.name}/history/${field.name}?since=${range.since}&step=${range.step}`;
  const label = `${title(field.name)} over ${range.text}`;
  const onchange = (event) => location.hash = path`#/charts/${event.target.value}`;
  const picker = select(
    { "aria-label": "Device", onchange },
    devices.map((one) => [one.name, deviceName(one)]),
    device.name,
  );
  return [
    heading("Charts", { actions: picker }),
    h(
      "nav.tiles",
      { "aria-label": "Fields" },
      fields.map((one) => tile(device, one, link(one, chosen), one === field, signal)),
    ),
    h(
      "section.card",
      h(
        ".row",
        h("h2.grow.roomy", label),
        tabs("Range", [...RANGES.keys()].map((one) => [title(one), link(field, one), one === chosen]), "segments"),
        h("a.button.round", {
          href: `/api/v1/${route}&format=csv`,
          download: true,
          title: "Export as CSV",
          "aria-label": "Export as CSV",
        }, icon("download")),
      ),
      plot(route, label, range, signal),
    ),
  ];
}
