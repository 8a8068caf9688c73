import { call, getAll, path, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { relative, title } from "../lib/format.js";
import { connect, home, isAdmin } from "../lib/home.js";
import { form, input, labelled, newPassword, select } from "../parts/form.js";
import { dangerButton, dialog, heading, listItem, loader, outcome, panel, tag } from "../parts/page.js";

const ROLES = ["member", "guest", "admin"].map((role) => [role, title(role)]);

function reveal(name, label, secret, hint) {
  dialog(name, input(label, { value: secret, readonly: true, onfocus: (event) => event.target.select() }, hint));
}

function revealLink({ user, link }) {
  reveal(
    `Link for ${user}`,
    "One-time link",
    location.origin + link,
    "Send it to them privately. It works once, within 7 days.",
  );
}

/** A list of the API, drawn by `row`; `reload` draws it again. */
function listing(name, row) {
  const list = h("ul.list");
  const fetching = loader(async () => fill(list, (await getAll(name)).map((item) => row(item, fetching.load))));
  fetching.load();
  return { node: [fetching.node, list], reload: fetching.load };
}

function people() {
  const status = outcome();
  const { node, reload } = listing("users", ({ name, role, has_password }, reload) => {
    const route = path`users/${name}`;
    const onchange = (event) => status.during(() => call("PATCH", route, { role: event.target.value }).finally(reload));
    const onclick = () => status.during(() => post(`${route}/reset`).then(revealLink).then(reload));
    if (name === home.session.user) return listItem(name, "You", tag(title(role)));
    return listItem(
      name,
      has_password ? "" : "Has not chosen a password yet",
      select({ "aria-label": `Role of ${name}`, onchange }, ROLES, role),
      h("button", { onclick, "aria-label": `Reset the password of ${name}` }, "Reset password"),
      dangerButton("Remove", name, "Their sessions and tokens end at once.", () => remove(route).then(reload)),
    );
  });
  const fields = h(
    ".pair",
    input("Name", { name: "name", autocapitalize: "none" }),
    labelled("Role", select({ name: "role" }, ROLES)),
  );
  const invite = form("Invite", fields, async (values, element) => {
    revealLink(await post("users", values));
    element.reset();
    await reload();
  });
  return panel("People", node, status.node, invite);
}

function credentials(kind) {
  return listing(kind, ({ id, label, user, created, current }, reload) => {
    const revoke = dangerButton(
      "Revoke",
      label,
      "It stops working at once.",
      () => remove(path`${kind}/${id}`).then(reload),
    );
    return listItem(label, [`${user} · made `, relative(created)], current ? tag("This browser", "good") : revoke);
  });
}

function tokens() {
  const { node, reload } = credentials("tokens");
  const make = form("Make token", input("What is it for?", { name: "label" }), async (values, element) => {
    reveal("New token", "Token", (await post("tokens", values)).token, "Copy it now: it is not shown again.");
    element.reset();
    await reload();
  });
  return panel("API tokens", node, make);
}

function password(afterwards) {
  const current = input("Current password", { name: "current", type: "password", autocomplete: "current-password" });
  return panel(
    "Password",
    form("Change password", [current, newPassword("New password")], async (values, element) => {
      await call("PUT", "account/password", values);
      element.reset();
      await afterwards();
      return "Changed. Your other sessions have ended.";
    }),
  );
}

export function accountView() {
  const [status, sessions] = [outcome(), credentials("sessions")];
  const logOut = h("button", { onclick: () => status.during(() => remove("session").then(connect)) }, "Log out");
  return [
    heading("Account", { note: `Logged in as ${home.session.user}, ${home.session.role}`, actions: logOut }),
    status.node,
    h(
      ".columns",
      h(".stack", isAdmin() && people(), panel("Sessions", sessions.node)),
      h(".stack", tokens(), password(sessions.reload)),
    ),
  ];
}
