// Asks for the server's token.

import { send, token } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { setTitle } from "../parts/widgets.js";

export function signInPage(element, signal, onSignedIn) {
  setTitle("Sign in");
  const input = h("input", {
    id: "token",
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-describedby": "token-error",
  });
  const fault = h("p.fault", { id: "token-error", role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    const given = input.value.trim();
    fault.textContent = await refusalOf(given, signal);
    if (fault.textContent) return input.select();
    token.set(given);
    onSignedIn();
  }

  element.append(
    h(
      "form.card.sign-in",
      { onsubmit },
      h("h1", {}, "Sign in"),
      h("p.soft", {}, "“resweep token” prints the token. It is kept until you close this tab."),
      h("div.field", {}, h("label", { for: "token" }, "Token"), input, fault),
      h("button.primary", {}, "Sign in"),
    ),
  );
  input.focus();
}

/** Say why the server does not take a token, or nothing if it does. */
async function refusalOf(given, signal) {
  // A header cannot hold such a character, so the server could not be asked.
  const stray = /[^ -~]/u.exec(given);
  if (stray) return `That is not this server's token: no token has the character ${stray}`;
  try {
    await send("cluster", { headers: { Authorization: `Bearer ${given}` }, signal });
    return "";
  } catch (error) {
    return error.status === 401 ? "That is not this server's token." : sentence(error.message);
  }
}
