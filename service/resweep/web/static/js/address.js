// The view's state. Settings are in the address, as in #/sweeps/ID/candidates?sort=id, so that
// Back, a reload and a copied link all show the same view.

/** The parts of an address's path, such as ["sweeps", ID, "candidates"]. */
export const pathOf = (address = location.href) =>
  new URL(address).hash.split("?")[0].split("/").slice(1);

const query = () => new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);

export const setting = (name) => query().get(name) ?? "";

export const settingList = (name) => query().getAll(name);

/** Write settings into the address. An array repeats its name, and a blank removes it. */
export function remember(changes) {
  const all = query();
  for (const [name, given] of Object.entries(changes)) {
    all.delete(name);
    for (const each of [given ?? []].flat()) if (each !== "") all.append(name, each);
  }
  history.replaceState(history.state, "", `#/${pathOf().join("/")}${all.size ? `?${all}` : ""}`);
}

/** Write settings into the address, and have the page show them. */
export function change(changes) {
  remember(changes);
  dispatchEvent(new Event("settingschange"));
}

/** What Back restores but a link does not carry, such as a zoom. */
export const visit = {
  get: (name) => history.state?.[name],
  set: (name, value) => history.replaceState({ ...history.state, [name]: value }, ""),
};
