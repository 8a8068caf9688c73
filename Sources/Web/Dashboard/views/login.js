import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { connect, home } from "../lib/home.js";
import { form, input, newPassword } from "../parts/form.js";
import { heading } from "../parts/page.js";

const nameInput = (attributes) =>
  input("Name", { name: "name", autocomplete: "username", autocapitalize: "none", ...attributes });

function gate(name, note, content) {
  return h(
    ".gate.card",
    h("img", { src: "/icon.svg", alt: "", width: 52, height: 52 }),
    heading(name, { note }),
    content,
  );
}

async function enter(route, values) {
  await post(route, values);
  if (/^#\/(login|setup|welcome)/.test(location.hash)) location.replace("#/");
  await connect();
}

export function loginView() {
  if (home.session.needs_setup) {
    return gate(
      "Almost there",
      "This home has no admin yet. Open the one-time link that “latch run” printed when it started.",
    );
  }
  const password = input("Password", { name: "password", type: "password", autocomplete: "current-password" });
  return gate(
    "Log in",
    "Welcome back to Latch.",
    form("Log in", [nameInput(), password], (values) => enter("session", values)),
  );
}

export function setupView(_signal, code) {
  const fields = [nameInput(), newPassword("Password")];
  const content = form("Create admin", fields, (values) => enter("account", { ...values, code }));
  return gate("Set up Latch", "Make the admin's account. You can invite the others afterwards.", content);
}

/** The link of an invitation or a password reset. */
export function welcomeView(_signal, code, name) {
  const fields = [nameInput({ value: name, readonly: true }), newPassword("Password")];
  const content = form("Set password", fields, ({ password }) => enter("account", { password, code }));
  return gate("Choose a password", "This link works once.", content);
}
