import { get, path, post, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { follow, withTrait } from "../lib/home.js";
import { icon } from "../lib/icons.js";
import { deviceName, marks } from "../parts/card.js";
import { bindings, control } from "../parts/controls.js";
import { form, input } from "../parts/form.js";
import { empty, heading, loader, outcome, panel, tabs } from "../parts/page.js";
import { nowPlaying, transport } from "../parts/player.js";

/** What another app shared with this one. It only fills in the box: a link from elsewhere must not start anything. */
function sharedText() {
  const query = new URLSearchParams(location.search);
  return ["url", "text", "title"].map((name) => query.get(name)).filter(Boolean).join(" ");
}

function linkBox(player) {
  const shared = sharedText();
  const box = input("Spotify link", {
    name: "text",
    value: shared,
    placeholder: "https://open.spotify.com/…",
    autocomplete: "off",
  });
  return panel(
    "Play a link",
    form("Play on Latch", box, async (values, node) => {
      await send(player.name, "play", await post("links", values));
      node.elements.text.value = "";
      if (shared) history.replaceState(null, "", `/${location.hash}`);
      return "Playing";
    }),
  );
}

function playlists(player) {
  const [list, status] = [h(".playlists"), outcome()];
  const button = ({ name, uri }) =>
    h(
      "button",
      { onclick: () => status.during(() => send(player.name, "play", { uri })) },
      h("span.badge", icon("play")),
      name,
    );
  const fetching = loader(async () => {
    const { playlists } = await get("playlists?limit=1000");
    fill(
      list,
      playlists.length
        ? playlists.map(button)
        : h("p.muted", "None yet. Playlists are listed under “values” in the home's files."),
    );
  });
  fetching.load();
  return panel("Playlists", fetching.node, list, status.node);
}

export function musicView(signal, name) {
  const players = withTrait("player");
  const player = players.find((one) => one.name === name) ?? players[0];
  if (!player) {
    return [heading("Music"), empty("music", "No player", "This home has no music player that you may use.")];
  }
  const [status, state] = [outcome(), h(".marks")];
  follow(player, signal, () => fill(state, marks(player)));
  const volume = bindings(player.manifest).filter(({ field }) => field === "volume").map((one) =>
    control(player, one, status, signal)
  );
  return [
    heading("Music", { actions: state }),
    players.length > 1 &&
    tabs("Players", players.map((one) => [deviceName(one), path`#/music/${one.name}`, one === player])),
    h(
      sharedText() ? ".columns.reversed" : ".columns",
      h(
        "section.card.stage",
        { "aria-label": "Now playing" },
        nowPlaying(player, signal),
        transport(player, status, signal),
        volume,
        status.node,
      ),
      h(".stack", linkBox(player), playlists(player)),
    ),
  ];
}
