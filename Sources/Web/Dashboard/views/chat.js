import { get, path, post, serial } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { follow, home, watch, withTrait } from "../lib/home.js";
import { icon } from "../lib/icons.js";
import { deviceName, marks } from "../parts/card.js";
import { form } from "../parts/form.js";
import { empty, heading, loader, tabs, tag } from "../parts/page.js";

const PAGE = 50;

function deliveryMark({ delivered, failure }) {
  if (failure) return tag(`Not delivered: ${failure}`, "bad");
  const label = delivered ? `Delivered ${formatTime(delivered, true)}` : "Not delivered yet";
  return h("span", { role: "img", "aria-label": label, title: label }, icon(delivered ? "check" : "waiting"));
}

function bubble(message) {
  const mine = !message.own && message.author === (home.session.user ?? "guest");
  return h(
    mine ? ".message.mine" : ".message",
    !mine && h("strong", message.author),
    h("p", message.text),
    h("small", formatTime(message.made), (mine || message.own) && deliveryMark(message)),
  );
}

function transcript(channel, signal) {
  const route = path`devices/${channel.name}/routes/history?limit=${PAGE}`;
  const older = h("button", { hidden: true, onclick: () => earlier.load() }, "Show earlier messages");
  const node = h(".messages", { role: "log", "aria-label": "Messages", tabindex: 0 }, older);
  /** By id. Bubbles are changed one by one, so that a screen reader hears only what is new. */
  const shown = new Map();
  const place = (message, insert) => {
    const [known, json] = [shown.get(message.id), JSON.stringify(message)];
    if (known?.json === json) return;
    const element = bubble(message);
    if (known) known.element.replaceWith(element);
    else insert(element);
    shown.set(message.id, { json, element });
  };
  const latest = loader(serial(async () => {
    const { messages, more } = await get(route);
    const atEnd = node.scrollHeight - node.scrollTop - node.clientHeight < 80;
    // With no overlap, messages may be missing between the two pages; start again from the newest.
    if (!shown.has(messages[0]?.id)) {
      shown.clear();
      fill(node, older);
      older.hidden = !more;
    }
    for (const message of messages) place(message, (element) => node.append(element));
    node.toggleAttribute("data-empty", !shown.size);
    if (atEnd) node.scrollTop = node.scrollHeight;
  }));
  const earlier = loader(serial(async () => {
    const { messages, more } = await get(`${route}&before=${Math.min(...shown.keys())}`);
    const fromEnd = node.scrollHeight - node.scrollTop;
    for (const message of messages.toReversed()) place(message, (element) => older.after(element));
    older.hidden = !more;
    node.scrollTop = node.scrollHeight - fromEnd;
  }));
  watch(`device:${channel.name}`, signal, latest.load);
  latest.load();
  return { node, faults: [latest.node, earlier.node], reload: latest.load };
}

export function chatView(signal, name) {
  const channels = withTrait("channel");
  const channel = channels.find((one) => one.name === name) ?? channels[0];
  if (!channel) {
    return [heading("Chat"), empty("chat", "No channels", "This home has no chat channel that you may use.")];
  }
  const [log, state] = [transcript(channel, signal), h(".marks")];
  follow(channel, signal, () => fill(state, marks(channel)));
  const box = h("input", {
    name: "text",
    required: true,
    autocomplete: "off",
    "aria-label": "Message",
    placeholder: `Write in ${deviceName(channel)}`,
  });
  const composer = form("Send", box, async (values) => {
    await post(path`devices/${channel.name}/routes/post`, values);
    if (box.value === values.text) box.value = "";
    log.node.scrollTop = log.node.scrollHeight;
    log.reload();
  });
  return [
    heading("Chat", { actions: state }),
    tabs("Channels", channels.map((one) => [deviceName(one), path`#/chat/${one.name}`, one === channel])),
    log.faults,
    h("section.card.conversation", log.node, composer),
  ];
}
