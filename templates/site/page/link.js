// Reads a link to the page, and says what of it cannot be honoured.

import { data, distroTitle, gpus, publications, titled } from "./data.js";
import { listed } from "./dom.js";
import { ALSO, QUESTIONS, answering, offered, publicationOption, settle } from "./questions.js";
import { METHODS, pulledIn, waysOf } from "./ways.js";
/** @import { Choice, Option, Question, Wishes } from "./questions.js" */

/** @typedef {{question: Question, option: Option, isKnown: boolean}} Ask */

/** Where a link's parts do not go together, the earlier is kept: commands for another GPU or distro are of no use. */
const PRIORITY = ["gpu", "family", "distro", "distribution", "channel", "series", "method", "product", "image", "with"];
const OTHER_KEYS = new Map([
  ["gfx", "gpu"],
  ["target", "gpu"],
  ["snapshot", "channel"],
  ["os", "distro"],
]);

/** @param {string} text */
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
/** @param {string} text */
const plainly = (text) => wordsOf(text).join("");

/** Every answer that the repository knows to a question, published or not. @param {string} key @returns {Option[]} */
function knownAnswers(key) {
  const distros = data.subrepos.filter(({ family }) => family);
  const products = data.offers.flatMap((offer) => offer.products);
  /** @param {string} value @param {string} label */
  const option = (value, label = value) => ({ value, label });
  /** @type {Record<string, () => Option[]>} */
  const known = {
    channel: () => publications.map(publicationOption),
    series: () => data.listings.flatMap(({ series }) => series.map(({ name }) => option(name || "none"))),
    family: () => gpus.map(({ family }) => option(family, titled(family))),
    gpu: () => gpus.map(({ id, name }) => option(id, name)),
    distribution: () => [
      ...distros.map(({ family }) => option(family ?? "", titled(family ?? ""))),
      option("linux", "Other Linux"),
    ],
    distro: () => [...distros.map((distro) => option(distro.name, distroTitle(distro))), option("any")],
    method: () => METHODS.map(({ id, title }) => option(id, title)),
    product: () => products.filter(({ kind }) => kind !== "image").map(({ id }) => option(id)),
    image: () => products.filter(({ kind }) => kind === "image").map(({ id }) => option(id)),
    with: () => products.flatMap(({ id, beside }) => (beside ? [option(beside[0], id)] : [])),
  };
  return known[key]();
}

/** Case and signs do not matter, and the last words of a GPU's name will do. @param {string} key @param {string} typed */
function meaning(key, typed) {
  const [known, plain] = [knownAnswers(key), plainly(typed)];
  /** @param {Option} option */
  const endsSo = ({ label }) => wordsOf(label).some((_, at, words) => words.slice(at).join("") === plain);
  const byEnd = key === "gpu" ? known.filter(endsSo) : [];
  // Signs tell versions apart, and snapshots that are named after them.
  /** @param {string} text */
  const fits = (text) =>
    ["series", "channel"].includes(key) ? text.toLowerCase() === typed.trim().toLowerCase() : plainly(text) === plain;
  return (
    known.find(({ value }) => value === typed) ??
    known.find(({ value, label }) => fits(value) || fits(label)) ??
    (byEnd.length === 1 ? byEnd[0] : undefined)
  );
}

/** @param {string} typedKey @param {string} typed @returns {Ask | undefined} */
function understand(typedKey, typed) {
  let key = OTHER_KEYS.get(typedKey) ?? typedKey;
  if (!PRIORITY.includes(key)) return undefined;
  const wider = { gpu: "family", distro: "distribution" }[key];
  if (wider && !meaning(key, typed) && meaning(wider, typed)) key = wider;
  const meant =
    typedKey === "snapshot" ? `snapshots/${typed}` : key === "method" && typed === "container" ? "podman" : typed;
  const [option, question] = [meaning(key, meant), [...QUESTIONS, ALSO].find((other) => other.key === key)];
  return question && { question, option: option ?? { value: meant, label: quoted(typed) }, isKnown: Boolean(option) };
}

/** @param {string} typed */
const quoted = (typed) => `“${typed.length > 60 ? `${typed.slice(0, 60)}…` : typed}”`;
/** @param {Option} option */
const nameOf = (option) => option.full ?? option.label;

/** A sentence for each ask that the choice does not meet. @param {Ask[]} asks @param {Choice} choice */
export function unmet(asks, { answers, way, product }) {
  const present = pulledIn(way.install.relations, product.names);
  /** @param {string} value */
  const comesAnyway = (value) =>
    way.install.offer.products.some(({ beside, names }) => beside?.[0] === value && present.has(names[0]));
  return asks.flatMap(({ question, option, isKnown }) => {
    const chosen = answers.find((answer) => answer.question === question)?.chosen ?? [];
    if (chosen.some(({ value }) => value === option.value) || (question === ALSO && comesAnyway(option.value)))
      return [];
    if (question === ALSO && isKnown && !way.method.isManager)
      return [
        `${question.title}: ${nameOf(option)} cannot be picked with ${way.method.title}, which may install it anyway.`,
      ];
    const instead =
      question === ALSO || !chosen.length ? "It is left out" : `These commands are for ${listed(chosen.map(nameOf))}`;
    return [
      `${question.title}: ${nameOf(option)} is ${isKnown ? "not offered with the other choices" : "not in this repository"}. ${instead}.`,
    ];
  });
}

/** The choice that meets most of a link, and a sentence for each part that it does not. @param {URLSearchParams} link */
export function follow(link) {
  const pairs = [...link].filter(
    ([key]) => key !== "q" && !key.startsWith("utm_") && !(link.get(key) === "" && document.getElementById(key)),
  );
  const understood = pairs.map(([key, value]) => understand(key.toLowerCase(), value));
  const asks = understood
    .flatMap((ask) => ask ?? [])
    .toSorted((a, b) => PRIORITY.indexOf(a.question.key) - PRIORITY.indexOf(b.question.key));
  /** @param {string} key */
  const asked = (key) => asks.filter(({ question }) => question.key === key).map(({ option }) => option.value);
  let ways = offered.filter(({ path, taken }, at) => !taken || !at || asked("channel").includes(path)).flatMap(waysOf);
  for (const { question, option } of asks) {
    const fitting = answering(question, ways, option.value);
    if (fitting.length) ways = fitting;
  }
  /** @type {Wishes} */
  const wishes = Object.fromEntries(
    QUESTIONS.map(({ key, of }) => {
      const values = of(ways[0]).map(({ value }) => value);
      return [key, [...asked(key).filter((value) => values.includes(value)), ...values].slice(0, 1)];
    }),
  );
  const choice = settle({ ...wishes, with: asked("with") });
  const unknown = pairs
    .filter((_, at) => !understood[at])
    .map(([key]) => `This page knows no ${quoted(key)} in a link. It is left out.`);
  const { publication } = choice.way;
  const moved =
    publication !== offered[0] && !asked("channel").length
      ? [`Channel: ${offered[0].name} does not have this. These commands are for ${publication.name}.`]
      : [];
  return { choice, notes: [...unmet(asks, choice), ...moved, ...unknown] };
}
