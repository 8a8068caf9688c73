import { path, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatValue, isNumeric, relative, sentence, title } from "../lib/format.js";
import { follow } from "../lib/home.js";
import { icon } from "../lib/icons.js";
import { bindings, control, messageForm } from "./controls.js";
import { dialog, outcome, tag } from "./page.js";
import { nowPlaying, transport } from "./player.js";

const TRAIT_ICONS = { player: "music", channel: "chat", provisioned: "board", link_converter: "link" };

function shape({ traits, state, messages }) {
  const known = traits.find((trait) => Object.hasOwn(TRAIT_ICONS, trait));
  if (known) return TRAIT_ICONS[known];
  if (state.some((field) => field.measured && isNumeric(field))) return "sensor";
  return messages.some((message) => message.arguments.some(({ name }) => name === "on")) ? "power" : "device";
}

export function valueWithUnit(value, field) {
  return [formatValue(value), value != null && field.unit && h("small", field.unit)];
}

function reading(device, field, signal) {
  const value = h("dd");
  follow(device, signal, ({ state, last }) => {
    const old = state[field.name] == null && last[field.name];
    fill(value, valueWithUnit(old ? old.value : state[field.name], field), old && [" ", h("small", "(old)")]);
    value.classList.toggle("old", Boolean(old));
  });
  const name = title(field.name);
  const chart = isNumeric(field) && h("a", { href: path`#/charts/${device.name}/${field.name}` }, name);
  return h(field.type === "text" ? ".wide" : "", { title: field.help }, h("dt", chart || name), value);
}

function body(device, status, signal) {
  const { traits, state, messages } = device.manifest;
  if (traits.includes("player")) return [nowPlaying(device, signal), transport(device, status, signal)];
  const bound = bindings(device.manifest);
  const readings = state.filter((field) => !bound.some((binding) => binding.field === field.name));
  const buttons = messages.filter((message) => !message.arguments.length && !message.sets_state).map(
    ({ name, help }) => {
      const onclick = () => status.during(() => send(device.name, name).then(() => "Sent"));
      return h("button", { title: help, onclick }, title(name));
    },
  );
  if (traits.includes("channel")) buttons.push(h("a.button", { href: path`#/chat/${device.name}` }, "Open chat"));
  if (!traits.length && !bound.length && !buttons.length) {
    for (const message of messages.filter((one) => !one.sets_state).slice(0, 3)) {
      const onclick = () => dialog(deviceName(device), messageForm(device, message));
      buttons.push(h("button", { title: message.help, onclick }, `${title(message.name)}…`));
    }
  }
  return [
    readings.length > 0 && h("dl.readings", readings.map((field) => reading(device, field, signal))),
    bound.map((binding) => control(device, binding, status, signal)),
    buttons.length > 0 && h(".row", buttons),
  ];
}

export const deviceName = (device) => device.label === device.name ? title(device.name) : device.label;

export const marks = (
  { online, simulated },
) => [!online && tag("Offline", "bad"), simulated && tag("Simulated", "warn")];

export function deviceCard(device, signal) {
  const [seen, tags, reason, status] = [h("p.muted"), h(".marks"), h("p.outcome"), outcome()];
  const name = h("h2", h("a", { href: path`#/devices/${device.name}` }, deviceName(device)));
  const node = h(
    "article.card.device",
    { "aria-label": deviceName(device) },
    h("header", h("span.badge", icon(shape(device.manifest))), h(".grow", name, seen), tags),
    body(device, status, signal),
    reason,
    status.node,
  );
  follow(device, signal, ({ online, last_seen, reason: why }) => {
    node.classList.toggle("offline", !online);
    fill(seen, last_seen ? ["Seen ", relative(last_seen)] : online ? "Ready" : "Not seen yet");
    fill(tags, marks(device));
    fill(
      reason,
      !online && why && sentence(why === "stale" ? "it has gone silent" : why),
    );
  });
  return node;
}
