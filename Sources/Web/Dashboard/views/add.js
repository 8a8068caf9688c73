import { getAll, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refresh } from "../lib/home.js";
import { fieldInput, form, input, labelled, select } from "../parts/form.js";
import { heading, loader } from "../parts/page.js";

/** Settings of these types need the YAML editor. */
const NESTED = ["any", "declaration", "list", "map", "record"];

function settingsOf(driver) {
  // A required setting may stand under `drivers` already, so the daemon judges what is missing.
  const inputs = driver.settings.filter(({ type }) => !NESTED.includes(type))
    .map((field) => fieldInput({ ...field, required: false }));
  const open = !driver.traits.includes("provisioned");
  return [h("p.muted", driver.summary), inputs.length > 0 && h("details", { open }, h("summary", "Settings"), inputs)];
}

function addForm(drivers) {
  const settings = h(".stack");
  const choose = (name) => fill(settings, settingsOf(drivers.find((one) => one.name === name)));
  const first = drivers.find((one) => one.traits.includes("provisioned")) ?? drivers[0];
  choose(first.name);
  const kind = select(
    { name: "driver", onchange: () => choose(kind.value) },
    drivers.map(({ name }) => [name, name]),
    first.name,
  );
  const name = input(
    "Name",
    { name: "$name", pattern: "[\\p{L}_][\\p{L}0-9_]*", autocapitalize: "none" },
    "Letters, digits and _, as rules will call it.",
  );
  const label = input("Label", { name: "label", required: false }, "What the dashboard calls it.");
  const simulate = h("label.row", h("input", { type: "checkbox", name: "simulate", value: "true" }), "Simulate it");
  const fields = [h(".pair", name, label), labelled("Driver", kind), settings, simulate];
  return form("Add device", fields, async ({ $name, driver, ...settings }) => {
    await post("devices", { name: $name, driver, settings });
    await refresh();
    location.hash = path`#/devices/${$name}`;
  });
}

export function addView() {
  const node = h("section.card.narrow");
  const fetching = loader(async () => fill(node, addForm(await getAll("drivers"))));
  fetching.load();
  return [heading("Add a device", { back: "#/" }), fetching.node, node];
}
