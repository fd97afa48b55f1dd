// Buttons that turn the pages of a list. The cursors that led to the page are in the address.

import { change, settingList } from "../address.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";

const PAGE = 25;

export function pager(earlierLabel, laterLabel) {
  const cursors = () => settingList("cursor");
  const turn = (label, to) => {
    const onclick = () => button.ariaDisabled === "false" && change({ cursor: to() });
    const button = h("button", { onclick }, label);
    return button;
  };
  let later = [];
  const back = turn(earlierLabel, () => cursors().slice(0, -1));
  const forth = turn(laterLabel, () => later);
  const place = h("span.soft");
  const element = h("div.pager", { hidden: true }, place, back, forth);

  function show({ items, next }) {
    const first = cursors().length * PAGE;
    later = [...cursors(), next];
    back.ariaDisabled = String(!first);
    forth.ariaDisabled = String(!next);
    element.hidden = !first && !next;
    fill(place, items.length > 0 && `${count(first + 1)} to ${count(first + items.length)}`);
  }

  return { element, show, query: () => ({ limit: PAGE, cursor: cursors().at(-1) }) };
}
