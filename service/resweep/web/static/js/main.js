// Shows the page that the address names.

import { server, token } from "./api.js";
import { h } from "./dom.js";
import { homePage } from "./pages/home.js";
import { newSweepPage } from "./pages/new-sweep.js";
import { signInPage } from "./pages/sign-in.js";
import { sweepPage } from "./pages/sweep.js";
import { problem } from "./parts/widgets.js";

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let leaving = new AbortController();

/** A page fills its element, and keeps it up to date until its signal aborts. */
async function show(page, ...details) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const element = h("div.page");
  main.replaceChildren(element);
  signOut.hidden = !token.get();
  try {
    await page(element, signal, ...details);
  } catch (error) {
    if (!signal.aborted)
      element.replaceChildren(problem(error), h("a", { href: "#/" }, "All sweeps"));
  }
}

const sweepOf = (address) => /#\/sweeps\/([^/?]+)/.exec(address)?.[1];

function route() {
  // The address that `serve` prints holds the token, which must not stay in the history.
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (given) {
    token.set(given);
    history.replaceState(null, "", "#/");
  }
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === (location.hash || "#/") ? "page" : null;
  }
  const sweep = sweepOf(location.hash);
  if (sweep) show(sweepPage, sweep);
  else show(location.hash === "#/new" ? newSweepPage : homePage);
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  // Within one sweep, its page changes its own tab.
  if (sweepOf(newURL) && sweepOf(newURL) === sweepOf(oldURL)) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
});
server.addEventListener("unauthorized", () => {
  token.forget();
  show(signInPage, route);
});
signOut.addEventListener("click", () => server.dispatchEvent(new Event("unauthorized")));
route();
