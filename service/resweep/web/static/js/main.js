// Shows the page that the address names.

import { pathOf, visit } from "./address.js";
import { server, token } from "./api.js";
import { h } from "./dom.js";
import { datasetsPage } from "./pages/datasets.js";
import { homePage } from "./pages/home.js";
import { newSweepPage } from "./pages/new-sweep.js";
import { signInPage } from "./pages/sign-in.js";
import { sweepPage } from "./pages/sweep.js";
import { problem } from "./parts/widgets.js";

const PAGES = new Map([
  ["sweeps", sweepPage],
  ["new", newSweepPage],
  ["datasets", datasetsPage],
]);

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

function route() {
  // The address that `serve` prints holds the token, which must not stay in the history.
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (given) {
    token.set(given);
    history.replaceState(null, "", "#/");
  }
  const [name = "", id] = pathOf();
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  show(PAGES.get(name) ?? homePage, id);
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  const [[, before], [, after]] = [pathOf(oldURL), pathOf(newURL)];
  // Within one sweep, its page changes its own tab.
  if (after && after === before) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
});
// The browser would restore the position before the page has its content.
history.scrollRestoration = "manual";
addEventListener("click", () => visit.set("scroll", scrollY), { capture: true });
server.addEventListener("unauthorized", () => {
  token.forget();
  show(signInPage, route);
});
signOut.addEventListener("click", () => server.dispatchEvent(new Event("unauthorized")));
route();
