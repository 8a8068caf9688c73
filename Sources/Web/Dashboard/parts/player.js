// What the Music page and a player's card share.
import { path, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { follow } from "../lib/home.js";
import { icon } from "../lib/icons.js";

function cover(device, signal) {
  const node = h(".cover");
  let shown;
  follow(device, signal, ({ state: { art } }) => {
    if (node.firstChild && art === shown) return;
    shown = art;
    // The daemon fetches the picture, so that the page talks to no other host.
    const source = "/api/v1/" + path`devices/${device.name}/routes/art?for=${art}`;
    fill(node, icon("music"), art && h("img", { src: source, alt: "", onerror: (event) => event.target.remove() }));
  });
  return node;
}

export function nowPlaying(device, signal) {
  const [name, artist] = [h("strong"), h("p.muted")];
  follow(device, signal, ({ state }) => {
    fill(name, state.title || "Nothing is playing");
    fill(artist, [state.artist, state.album].filter(Boolean).join(" · "));
  });
  return h(".now-playing", cover(device, signal), h(".grow", name, artist));
}

export function transport(device, status, signal) {
  const tell = (message) => status.during(() => send(device.name, message));
  const skip = (message, label) =>
    device.manifest.messages.some(({ name }) => name === message) &&
    h("button.round.quiet", { "aria-label": label, onclick: () => tell(message) }, icon(message));
  const action = () => device.state.playback === "playing" ? "pause" : "play";
  const main = h("button.round.primary", { onclick: () => tell(action()) });
  follow(device, signal, () => fill(main, icon(action())).ariaLabel = action() === "play" ? "Play" : "Pause");
  return h(".transport", skip("previous", "Previous track"), main, skip("next", "Next track"));
}
