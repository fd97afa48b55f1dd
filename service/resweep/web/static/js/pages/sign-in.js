// Asks for the server's token.

import { Refusal, send, token } from "../api.js";
import { h } from "../dom.js";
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
    try {
      await send("cluster", { headers: { Authorization: `Bearer ${given}` }, signal });
    } catch (error) {
      const isWrong = error instanceof Refusal && error.status === 401;
      fault.textContent = isWrong ? "That is not this server's token." : error.message;
      input.select();
      return;
    }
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
