// Turns a device's manifest into controls, so that a driver that the dashboard has never heard of gets them too.
import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatValue, isNumeric, title } from "../lib/format.js";
import { follow, watch } from "../lib/home.js";
import { fieldInput, form } from "./form.js";

const CONFIRMATION_WAIT = 15_000;

/** Resolves once the device reports `value` for `field`. */
function confirmation(device, field, value) {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.timeout(CONFIRMATION_WAIT);
    const check = () => device.state[field] === value && resolve();
    signal.onabort = () => reject(new Error("sent, but the device has not confirmed it"));
    watch(`device:${device.name}`, signal, check);
    check();
  });
}

export function toggleSwitch(label, onclick) {
  return h("button.switch", { role: "switch", "aria-label": label, onclick });
}

/** While the state is unknown a switch would claim "off", and could only switch on; two buttons stand in for it. */
function toggle(binding, choose) {
  const known = toggleSwitch(binding.label, () => choose(known.ariaChecked !== "true"));
  const unknown = segments(binding, choose).node;
  const node = h("", known, unknown);
  const show = (value) => {
    const hadFocus = node.contains(document.activeElement);
    Object.assign(known, { ariaChecked: String(value === true), hidden: value == null });
    unknown.hidden = value != null;
    if (hadFocus && value != null) known.focus();
  };
  return { node, show };
}

function segments({ label, argument }, choose) {
  const options = argument.choices?.map((one) => [one, title(one)]) ?? [[true, "On"], [false, "Off"]];
  const buttons = options.map(([value, text]) => h("button", { onclick: () => choose(value) }, text));
  return {
    node: h(".segments", { role: "group", "aria-label": label }, buttons),
    show: (value) => buttons.forEach((button, index) => button.ariaPressed = String(options[index][0] === value)),
  };
}

function slider({ label, argument: { min, max, type, unit } }, choose) {
  const step = type === "integer" ? 1 : 10 ** Math.floor(Math.log10((max - min) / 50));
  const range = h("input", { type: "range", min, max, step, "aria-label": label });
  const number = h("span.number");
  let dragging = false;
  const print = (value) => number.textContent = formatValue(value) + (value == null ? "" : unit ?? "");
  range.oninput = () => {
    dragging = true;
    print(range.valueAsNumber);
  };
  range.onchange = range.onblur = (event) => {
    dragging = false;
    if (event.type === "change") choose(range.valueAsNumber);
  };
  const show = (value) => {
    if (dragging) return;
    range.value = value ?? min;
    print(value);
  };
  return { node: h(".slider", range, number), show };
}

function widgetFor(argument, field) {
  if (argument.type === "bool") return field ? toggle : segments;
  if (argument.type === "choice" && argument.choices.length <= 5) return segments;
  return field && isNumeric(argument) && argument.max - argument.min <= 10_000 && slider;
}

/** The arguments that a widget can set by themselves, each with the state field that shows the result. */
export function bindings({ messages, state }) {
  const named = (name) => state.find((field) => field.name === name)?.name;
  return messages.flatMap((message) => {
    const standsAlone = (argument) =>
      (message.sets_state || message.arguments.length === 1 || argument.name === "on") &&
      message.arguments.every((other) => other === argument || !other.required);
    return message.arguments.filter(standsAlone).map((argument) => {
      const field = (argument.name === "on" && named(message.name)) || named(argument.name);
      const name = field ?? message.name;
      const label = name === "on" ? "Power" : title(name);
      return { message, argument, field, label, widget: widgetFor(argument, field) };
    });
  }).filter((binding) => binding.widget);
}

/** A widget that shows only what the device has reported, and is busy from a request until its confirmation. */
export function control(device, binding, status, signal) {
  const { message, argument, field } = binding;
  let pending = 0;
  const { node, show } = binding.widget(binding, async (value) => {
    node.ariaBusy = String(++pending > 0);
    await status.during(async () => {
      await send(device.name, message.name, { [argument.name]: value });
      if (!field) return "Sent";
      await confirmation(device, field, value);
    });
    node.ariaBusy = String(--pending > 0);
    show(device.state[field]);
  });
  follow(device, signal, () => show(device.state[field]));
  return h(".control", h("span", binding.label), node);
}

/** Asks for a message's arguments, sends it, and shows the answer. */
export function messageForm(device, { name, arguments: fields }) {
  return form(`Send ${name}`, fields.map(fieldInput), async (values) => {
    const { answer } = await send(device.name, name, values);
    return Object.entries(answer).map(([field, value]) => `${title(field)}: ${formatValue(value)}`).join("\n") ||
      "Sent";
  });
}
