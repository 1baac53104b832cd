// The controls, and what a visitor's use of one means.

import { byId, element, listed } from "./dom.js";
import { unmet } from "./link.js";
import { ALSO, QUESTIONS, pairsOf, settle } from "./questions.js";
import { METHODS } from "./ways.js";
/** @import { Answer, Choice, Option, Wishes } from "./questions.js" */

const MOST_PILLS = 9;
/** Of each question, the one that only narrows its options. */
const WIDER = new Map([
  ["gpu", "family"],
  ["distro", "distribution"],
]);
/** Answers that leave nothing to choose or to learn. */
const BLANK = ["series=none", "gpu=all", "gpu=any", "family=other", "distro=any", "product=default"];
const MANAGERS = METHODS.filter(({ isManager }) => isManager).map(({ id }) => id);

/** @param {Answer} answer */
function control({ question: { key, title }, options }) {
  const groups = [...Map.groupBy(options, ({ group }) => group ?? "")];
  if (key !== "with" && (["gpu", "product"].includes(key) || options.length > MOST_PILLS)) {
    /** @param {Option[]} members */
    const items = (members) => members.map(({ value, label }) => element("option", { value }, label));
    const children = groups.flatMap(([label, members]) =>
      label ? element("optgroup", { label }, ...items(members)) : items(members),
    );
    return [element("select", { name: key, id: key, ariaLabel: title }, ...children)];
  }
  /** @param {Option} option */
  const pill = ({ value, label }) =>
    element(
      "label",
      { className: "pill" },
      element("input", { type: key === "with" ? "checkbox" : "radio", name: key, value }),
      label,
    );
  return groups.map(([group, members]) => {
    const pills = element("div", { className: "pills" }, ...members.map(pill));
    return group
      ? element(
          "div",
          { className: "group", role: "group", ariaLabel: group },
          element("span", { ariaHidden: "true" }, group),
          pills,
        )
      : pills;
  });
}

const fieldsets = [...QUESTIONS, ALSO].map(({ key, title }) =>
  element(
    "fieldset",
    { id: `question-${key}` },
    element("legend", {}, title),
    element("div", {}),
    element("p", { className: "quiet" }),
  ),
);
byId("choices").append(...fieldsets);

/** @param {string} key @param {Choice} choice */
function hint(key, { way: { publication, subrepo, install }, product }) {
  if (key === "channel" && publication.taken)
    return `${publication.taken[0]} as it was on ${publication.taken[1].slice(0, 10)}. It never changes.`;
  if (key === "product" && subrepo.methods.includes("tarball")) return "This method installs every product.";
  const parts = install.offer.products.filter(
    (other) => other !== product && other.names.every((name) => product.names.includes(name)),
  );
  if (key === "product" && product.kind === "default" && subrepo.family && parts.length)
    return `${listed(parts.map(({ id }) => id))}, with dependencies.`;
  return ["product", "image"].includes(key) ? product.summary : "";
}

/** A control whose options are the same stays, and so keeps the focus. @param {Choice} choice */
export function showForm(choice) {
  choice.answers.forEach((answer, at) => {
    const {
      question: { key },
      options,
      chosen,
    } = answer;
    const [fieldset, state] = [fieldsets[at], JSON.stringify(options)];
    const [, body, note] = fieldset.children;
    const hadFocus = fieldset.dataset.options !== state && fieldset.contains(document.activeElement);
    if (fieldset.dataset.options !== state) body.replaceChildren(...control(answer));
    fieldset.dataset.options = state;
    note.textContent = hint(key, choice);
    fieldset.hidden =
      !options.length || (options.length === 1 && !note.textContent && BLANK.includes(`${key}=${options[0].value}`));
    const values = chosen.map(({ value }) => value);
    body.querySelectorAll("input").forEach((input) => (input.checked = values.includes(input.value)));
    body.querySelectorAll("select").forEach((select) => (select.value = values[0]));
    if (hadFocus)
      /** @type {?HTMLElement} */ (body.querySelector("select, input:checked") ?? body.querySelector("input"))?.focus();
  });
}

/** The wishes of a visitor who has just arrived at this choice. The newest series is no wish. @param {Choice} choice @returns {Wishes} */
export function wishesOf(choice) {
  const isNewest = (/** @type {Answer} */ { question, options, chosen }) =>
    question.key === "series" && chosen[0] === options[0];
  return Object.fromEntries(
    choice.answers
      .filter((answer) => !isNewest(answer))
      .map(({ question, chosen }) => [question.key, chosen.flatMap(({ value }) => alike(question.key, value))]),
  );
}

/** Who wants one package manager wants that of the next distro too. @param {string} key @param {string} value */
const alike = (key, value) => (key === "method" && MANAGERS.includes(value) ? MANAGERS : [value]);

/**
 * A wish that cannot be met now is kept, so it comes back when it can: the arrow keys pass over options on their way.
 * @param {Wishes} wishes @param {Choice} before @param {HTMLInputElement} input
 */
export function change(wishes, before, { name, value, checked }) {
  const [shown, next] = [new Map(pairsOf(before)), { ...wishes }];
  /** @param {string} key @param {string[]} first @param {string[]} dropped */
  const prefer = (key, first, dropped = first) =>
    (next[key] = [...first, ...(next[key] ?? []).filter((other) => !dropped.includes(other))]);
  // Each family keeps its GPU, and each distribution its release. Elsewhere an earlier wish is only one that was passed over.
  if (name !== "with" && !WIDER.has(name)) next[name] = [];
  prefer(name, name === "with" && !checked ? [] : alike(name, value), alike(name, value));
  const wider = WIDER.get(name);
  if (wider) next[wider] = [shown.get(wider) ?? ""];
  const choice = settle(next);
  const isExpected = (/** @type {string} */ key, /** @type {Option} */ { value: was }) =>
    (key === name && (key !== "with" || was === value)) ||
    WIDER.get(key) === name ||
    was === "default" ||
    (key === "method" && MANAGERS.includes(was) && choice.way.method.isManager);
  const lost = before.answers.flatMap(({ question, chosen }, at) => {
    const { options } = choice.answers[at];
    const isGone = (/** @type {Option} */ option) =>
      question === ALSO || !options.some((other) => other.value === option.value);
    return chosen
      .filter(
        (option) => isGone(option) && !isExpected(question.key, option) && (options.length || question.key !== "image"),
      )
      .map((option) => ({ question, option, isKnown: true }));
  });
  // That a GPU or a release is gone says enough of its family.
  const isWider = (/** @type {string} */ key) => lost.some(({ question }) => WIDER.get(question.key) === key);
  return {
    wishes: next,
    choice,
    notes: unmet(
      lost.filter(({ question }) => !isWider(question.key)),
      choice,
    ),
  };
}
