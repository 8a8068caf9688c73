// A board's record and its setting up, through the routes of the `provisioned` trait.
import { get, path, post, serial } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { relative } from "../lib/format.js";
import { isAdmin, watch } from "../lib/home.js";
import { form, input, labelled, select } from "./form.js";
import { facts, loader, outcome, panel } from "./page.js";

const RUNNING = ["searching", "sending", "waiting"];
const SECURITY = [["", "WPA, or a saved network"], ["wep", "WEP"], ["open", "Open"]];

function networkForm(routes, started) {
  const saved = h("datalist", { id: "networks" });
  const fetching = loader(async () =>
    fill(saved, (await get(`${routes}/networks`)).networks.map(({ ssid }) => h("option", ssid)))
  );
  fetching.load();
  const fields = [
    h(
      ".pair",
      input("Wi-Fi network", { name: "ssid", list: "networks", autocomplete: "off" }),
      labelled("Security", select({ name: "security" }, SECURITY)),
    ),
    input(
      "Wi-Fi key",
      { name: "key", type: "password", required: false, autocomplete: "off" },
      "Leave it empty for a saved network.",
    ),
    h("label.row", h("input", { type: "checkbox", name: "save" }), "Save this network for the next board"),
  ];
  return form("Set up the board", [fields, saved, fetching.node], async (values, element) => {
    await post(`${routes}/provision`, { ...values, save: "save" in values });
    element.reset();
    await started();
  });
}

export function boardPanel(device, signal) {
  const routes = path`devices/${device.name}/routes`;
  const [record, progress] = [h(""), outcome()];
  const cancel = h("button", {
    hidden: true,
    onclick: () => progress.during(() => post(`${routes}/cancel`)).then(fetching.load),
  }, "Cancel");
  const setUp = isAdmin() &&
    h("details", h("summary", "Connect it to Wi-Fi"), networkForm(routes, () => fetching.load()));
  let timer;
  const fetching = loader(serial(async () => {
    clearTimeout(timer);
    const board = await get(`${routes}/provision`), running = RUNNING.includes(board.state);
    const link = board.needs_reset
      ? "Needs a reset"
      : board.connected
      ? "Connected"
      : board.provisioned
      ? "Not connected"
      : "Not set up";
    fill(
      record,
      facts({
        Status: link,
        Name: board.name,
        Model: board.model,
        Owner: board.owner,
        "Last seen": board.last_seen && relative(board.last_seen),
      }),
    );
    progress.show(board.message, board.state === "failed" ? "bad" : "good");
    cancel.hidden = !running || !isAdmin();
    if (setUp) {
      Object.assign(setUp, { hidden: running, open: board.state !== "done" && (setUp.open || !board.provisioned) });
    }
    if (running && !signal.aborted) timer = setTimeout(fetching.load, 500);
  }));
  watch(`device:${device.name}`, signal, fetching.load);
  fetching.load();
  return panel("Board", fetching.node, record, progress.node, cancel, setUp);
}
