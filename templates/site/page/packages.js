// The table of packages, and the search in it.

import { data, gpus, naturally } from "./data.js";
import { byId, element } from "./dom.js";
/** @import { Subrepo } from "./data.js" */
/** @import { Way } from "./ways.js" */

/** @typedef {{name: string, version: string, bytes: number, summary: string, path: string, text: string}} Row */

const MOST_ROWS = 300;

const gpuNames = new Map(
  [...Map.groupBy(gpus, ({ target }) => target)].map(([target, of]) => [
    target,
    of.map(({ id, name }) => `${id} ${name}`).join(" "),
  ]),
);

/** @type {WeakMap<Subrepo, Row[]>} */
const knownRows = new WeakMap();

/** @param {Subrepo} subrepo */
function rowsOf(subrepo) {
  /** @param {[number, number, number]} row @returns {Row} */
  const read = ([nameAt, versionAt, bytes]) => {
    const [[name, summary, target, parts], spellings] = [data.names[nameAt], data.versions[versionAt]];
    const version = spellings[subrepo.family ? 0 : 1];
    const text = [name, ...spellings, summary, gpuNames.get(target ?? "")].join(" ").toLowerCase();
    return { name, version: version || spellings[0], bytes, summary, path: parts.join(version), text };
  };
  const rows =
    knownRows.get(subrepo) ??
    subrepo.rows
      .flatMap(([first, count]) => data.rows.slice(first, first + count))
      .map(read)
      .toSorted((a, b) => naturally(a.name, b.name) || naturally(b.version, a.version));
  knownRows.set(subrepo, rows);
  return rows;
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {Way} way @param {string} query */
export function showPackages({ publication, subrepo }, query) {
  const [words, all, where] = [
    query.toLowerCase().split(/\s+/),
    rowsOf(subrepo),
    `${publication.path}/${subrepo.name}`,
  ];
  const found = all.filter(({ text }) => words.every((word) => text.includes(word)));
  const rows = found.slice(0, MOST_ROWS).map(({ name, version, bytes, summary, path }) => {
    const link = element("a", { href: `${where}/${path.split("/").map(encodeURIComponent).join("/")}` }, name);
    return element("tr", {}, ...[link, version, size(bytes), summary].map((content) => element("td", {}, content)));
  });
  const headings = ["Name", "Version", "Size", "Description"].map((title) => element("th", { scope: "col" }, title));
  byId("packages-section").hidden = false;
  byId("packages").replaceChildren(
    element("thead", { hidden: !rows.length }, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows),
  );
  byId("count").textContent =
    `${found.length} of ${all.length} in ${where}${found.length > rows.length ? `; the first ${rows.length} are shown` : ""}`;
}
