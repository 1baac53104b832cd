// Keeps the page, its address and the browser's history in step.

import { data } from "./data.js";
import { byId, element } from "./dom.js";
import { change, showForm, wishesOf } from "./form.js";
import { showGrid } from "./grid.js";
import { follow } from "./link.js";
import { showPackages } from "./packages.js";
import { offered, pairsOf } from "./questions.js";
import { showSteps } from "./steps.js";
/** @import { Key } from "./data.js" */
/** @import { Choice, Wishes } from "./questions.js" */

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {{choice: Choice, wishes: Wishes, notes: string[]}} */
let current;

const linkInAddress = () => new URLSearchParams(location.hash.slice(1) || location.search);
/** @param {URLSearchParams} link */
const fragment = (link) => `#${String(link).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;

function show() {
  showForm(current.choice);
  showSteps(current.choice, current.notes);
  showGrid(current.choice.way);
  showPackages(current.choice.way, search.value);
}

/** The address stays as it came, so that a reload tells of the same faults. */
function onArrival() {
  const { choice, notes } = follow(linkInAddress());
  current = { choice, notes, wishes: history.state?.wishes ?? wishesOf(choice) };
  search.value = linkInAddress().get("q") ?? "";
  show();
}

/** The address has what is shown, for others. The wishes are only for this visitor's way back. @param {Event} event */
function onChoice(event) {
  current = change(current.wishes, current.choice, /** @type {HTMLInputElement} */ (event.target));
  show();
  const link = new URLSearchParams(pairsOf(current.choice));
  if (search.value) link.set("q", search.value);
  history.pushState({ wishes: current.wishes }, "", fragment(link));
}

/** A search is one step back, however many keys it took. */
function onSearch() {
  showPackages(current.choice.way, search.value);
  const link = linkInAddress();
  link.set("q", search.value);
  history[history.state?.isSearch ? "replaceState" : "pushState"](
    { wishes: current.wishes, isSearch: true },
    "",
    fragment(link),
  );
}

/** @param {Key} key */
function describe(key) {
  const expiry = key.expires
    ? `${Date.parse(key.expires) < Date.now() ? "expired" : "expires"} on ${key.expires.slice(0, 10)}`
    : "does not expire";
  const caution = key.development ? " It is a development key, not meant for production." : "";
  return [
    element("p", {}, element("code", {}, key.fingerprint.replace(/.{4}(?!$)/g, "$& "))),
    element(
      "p",
      { className: "quiet" },
      `This key of ${key.user} ${key.role} the repository. It ${expiry}.${caution} `,
      element("a", { href: "key.asc" }, "key.asc"),
    ),
  ];
}

document.querySelectorAll(".scripted").forEach((part) => part.removeAttribute("hidden"));
byId("keys").replaceChildren(...data.keys.flatMap(describe));
if (offered.length) {
  byId("choices").onchange = onChoice;
  byId("choices").onsubmit = (event) => event.preventDefault();
  search.oninput = onSearch;
  addEventListener("popstate", onArrival);
  onArrival();
} else {
  byId("choices").hidden = true;
  byId("chosen").textContent = "Nothing is published yet.";
}
