// The questions, and the way that their answers lead to.

import { distroTitle, publications, release, titled } from "./data.js";
import { additions, goTogether, seriesOf, waysOf } from "./ways.js";
/** @import { Product, Publication } from "./data.js" */
/** @import { Way } from "./ways.js" */

/**
 * @typedef {{value: string, label: string, group?: string, full?: string}} Option `full` is its name in a sentence.
 * @typedef {{key: string, title: string, of: (way: Way) => Option[]}} Question
 * @typedef {Record<string, string[] | undefined>} Wishes For each key, what the visitor would like, best first. For `with`, all of it.
 * @typedef {{question: Question, options: Option[], chosen: Option[]}} Answer
 * @typedef {{answers: Answer[], way: Way, product: Product, also: Product[]}} Choice
 */

/** A family that stands for no product is one of ours. */
const FAMILIES = new Map([
  ["other", "By target"],
  ["all", "All GPUs"],
]);
const KINDS = new Map([
  ["default", ""],
  ["meta", "Bundles"],
  ["main", "Single packages"],
  ["dev", "Development files"],
]);

/** @param {Publication} publication @returns {Option} */
export const publicationOption = ({ path, name, taken }) => ({
  value: path,
  label: name,
  group: taken ? "Snapshots" : "",
  full: taken ? `the snapshot ${name}` : name,
});

/** @param {Way} way @returns {Option[]} */
function productOptions({ install, subrepo, method }) {
  /** @param {Product} product */
  const label = ({ id, kind }) =>
    kind === "default"
      ? subrepo.methods.includes("tarball")
        ? "Everything"
        : "The usual set"
      : id.replace(/:dev$/, " (development files)").replace(/:main$/, "");
  const products = method.isContainer ? [] : install.offer.products;
  return [...KINDS].flatMap(([kind, group]) =>
    products
      .filter((product) => product.kind === kind)
      .map((product) => ({ value: product.id, label: label(product), group })),
  );
}

/** Each narrows the ways that the next one offers. @type {Question[]} */
export const QUESTIONS = [
  { key: "channel", title: "Channel", of: (way) => [publicationOption(way.publication)] },
  {
    key: "series",
    title: "Series",
    of: ({ series }) => [{ value: series || "none", label: series || "Other packages" }],
  },
  {
    key: "family",
    title: "Device family",
    of: ({ gpu }) => [
      { value: gpu.family, label: gpu.id === "any" ? gpu.name : (FAMILIES.get(gpu.family) ?? titled(gpu.family)) },
    ],
  },
  {
    key: "gpu",
    title: "GPU",
    of: ({ gpu }) => [{ value: gpu.id, label: gpu.id === gpu.target ? gpu.name : `${gpu.name} (${gpu.target})` }],
  },
  {
    key: "distribution",
    title: "Distribution",
    of: ({ distro }) => [{ value: distro?.family ?? "linux", label: titled(distro?.family ?? "other Linux") }],
  },
  {
    key: "distro",
    title: "Release",
    of: ({ distro }) => [
      distro
        ? { value: distro.name, label: release(distro), full: distroTitle(distro) }
        : { value: "any", label: "Any", full: "any release" },
    ],
  },
  {
    key: "method",
    title: "Method",
    of: ({ method }) => [{ value: method.id, label: method.title, group: method.needsRoot ? "Needs root" : "No root" }],
  },
  { key: "product", title: "Product", of: productOptions },
  {
    key: "image",
    title: "Image",
    of: ({ method, install }) =>
      method.isContainer ? install.offer.products.map(({ id }) => ({ value: id, label: id })) : [],
  },
];

/** @type {Question} */
export const ALSO = {
  key: "with",
  title: "Also install",
  of: ({ install }) => install.offer.products.flatMap(besideOption),
};

/** @param {Product} product @returns {Option[]} */
function besideOption({ id, beside }) {
  return beside ? [{ value: beside[0], label: id }] : [];
}

/** Those that have anything to install. */
export const offered = publications.filter((publication) => seriesOf(publication).length);

/** @param {Question} question @param {Way[]} ways @param {string} value */
export const answering = (question, ways, value) =>
  ways.filter((way) => question.of(way).some((option) => option.value === value));

/** @param {Question} question @param {Way[]} ways */
export const optionsOf = (question, ways) => [
  ...new Map(ways.flatMap(question.of).map((option) => [option.value, option])).values(),
];

/** Answers each question with the best wish that is on offer, or else with its first option. @param {Wishes} wishes @returns {Choice} */
export function settle(wishes) {
  /** @type {Way[]} */
  let ways = [];
  const answers = QUESTIONS.map((question) => {
    const options = question.key === "channel" ? offered.map(publicationOption) : optionsOf(question, ways);
    const chosen = [
      ...(wishes[question.key] ?? []).flatMap((wish) => options.filter(({ value }) => value === wish)),
      ...options,
    ].slice(0, 1);
    for (const option of chosen)
      ways =
        question.key === "channel" ? waysOf(offered[options.indexOf(option)]) : answering(question, ways, option.value);
    return { question, options, chosen };
  });
  const [way] = ways;
  const [productId] = answers.slice(-2).flatMap(({ chosen }) => chosen.map(({ value }) => value));
  const product = way.install.offer.products.find(({ id }) => id === productId) ?? way.install.offer.products[0];
  const possible = additions(way.install, product);
  /** @type {Product[]} */
  const also = [];
  for (const other of (wishes.with ?? []).flatMap((wish) => possible.filter(({ beside }) => beside?.[0] === wish))) {
    if (
      goTogether(
        way.install.relations,
        [product, ...also, other].flatMap(({ names }) => names),
      )
    )
      also.push(other);
  }
  return {
    answers: [
      ...answers,
      { question: ALSO, options: possible.flatMap(besideOption), chosen: also.flatMap(besideOption) },
    ],
    way,
    product,
    also,
  };
}

/** The key and value of each answer. @param {Choice} choice @returns {[string, string][]} */
export const pairsOf = ({ answers }) =>
  answers.flatMap(({ question, chosen }) =>
    chosen.map(({ value }) => /** @type {[string, string]} */ ([question.key, value])),
  );
