// The grid of what each target has in each subrepo, and who lacks what.

import { distinct, distroTitle, installOf, newest, published, release, targetsOf, titled } from "./data.js";
import { byId, element, listed } from "./dom.js";
/** @import { Install, Subrepo } from "./data.js" */
/** @import { Way } from "./ways.js" */

/** @typedef {{text: string, state: string, faults: string[]}} Cell */

/** @param {Subrepo} subrepo */
const formatOf = ({ family, methods }) => (family ? "packages" : methods[0].replace("podman", "image"));
/** @param {Subrepo} subrepo */
const columnTitle = (subrepo) =>
  subrepo.family ? distroTitle(subrepo) : `${formatOf(subrepo).replace("pip", "wheel")}s`;

/** The version of each product. @param {Install | undefined} install */
function holdings(install) {
  const products = install?.offer.products ?? [];
  const counted = products.length > 1 ? products.filter(({ kind }) => !["default", "dev"].includes(kind)) : products;
  return new Map(counted.map(({ id, version }) => [id, version ?? install?.version ?? ""]));
}

/** @param {Map<string, string>} held @param {Map<string, string>} expected @returns {Cell} */
function judge(held, expected) {
  if (!held.size) return { text: "–", state: "none", faults: [] };
  const lacking = [...expected.keys()].filter((id) => !held.has(id));
  const older = [...held].filter(([id, version]) => version !== expected.get(id));
  const faults = [
    ...(lacking.length ? [`lacks ${listed(lacking)}`] : []),
    ...[...Map.groupBy(older, ([, version]) => version)].map(([version, of]) =>
      of.length === held.size ? `has only ${version}` : `has only ${version} of ${listed(of.map(([id]) => id))}`,
    ),
  ];
  return {
    text: lacking.length ? `${held.size}/${expected.size}` : older.length ? "older" : "✓",
    state: faults.length ? "part" : "whole",
    faults,
  };
}

/** Targets with the same faults in the same subrepos share a line. @param {string[]} targets @param {Subrepo[]} columns @param {Cell[][]} cells */
function faultLines(targets, columns, cells) {
  const distros = columns.filter(({ family }) => family);
  /** @param {Subrepo[]} some */
  const where = (some) =>
    listed(
      distros.length > 1 && distros.every((distro) => some.includes(distro))
        ? ["every distro", ...some.filter(({ family }) => !family).map(columnTitle)]
        : some.map(columnTitle),
    );
  const lines = targets.flatMap((target, row) => {
    const byFault = Map.groupBy(columns, (_, column) => cells[row][column].faults.join("; "));
    return [...byFault]
      .filter(([fault]) => fault)
      .map(([fault, some]) => ({ target, text: ` in ${where(some)}: ${fault}.` }));
  });
  return [...Map.groupBy(lines, ({ text }) => text)].map(([text, of]) =>
    element("li", {}, element("b", {}, listed(of.map(({ target }) => target))), text),
  );
}

/** @param {Way} way */
export function showGrid({ publication, series, gpu, distro, subrepo: chosen }) {
  const columns = publication.subrepos.filter((subrepo) => subrepo.series.some(({ name }) => name));
  const targets = series ? targetsOf(columns.flatMap((subrepo) => subrepo.series)) : [];
  const held = targets.map((target) => columns.map((subrepo) => holdings(installOf(subrepo, series, target))));
  const all = held.flatMap((row) =>
    row.flatMap((products, column) =>
      [...products].map(([id, version]) => ({ id, version, format: formatOf(columns[column]) })),
    ),
  );
  const latest = newest(distinct(all.map(({ version }) => version)));
  // A subrepo is compared with the others of its format. A tarball, an image or a set of wheels has one version as a whole.
  const expected = new Map(
    [...Map.groupBy(all, ({ format }) => format)].map(([format, products]) => {
      const byProduct = [...Map.groupBy(products, ({ id }) => id)].toSorted(([a], [b]) => (a < b ? -1 : 1));
      return [
        format,
        new Map(
          byProduct.map(([id, of]) => [
            id,
            (format === "packages" ? newest(distinct(of.map(({ version }) => version))) : latest) ?? "",
          ]),
        ),
      ];
    }),
  );
  const cells = held.map((row) =>
    row.map((products, column) => judge(products, expected.get(formatOf(columns[column])) ?? new Map())),
  );

  // A narrow screen has room for one distribution.
  const near = (distro ?? columns[0])?.family;
  /** @param {?string} family */
  const width = (family) => (family && family !== near ? "wide" : "");
  const groups = [...Map.groupBy(columns, ({ family }) => family)];
  const groupHeadings = groups.map(([family, members]) =>
    element("th", { scope: "col", colSpan: members.length, className: width(family) }, titled(family ?? "portable")),
  );
  const headings = columns.map((subrepo) =>
    element(
      "th",
      { scope: "col", className: width(subrepo.family) },
      subrepo.family ? release(subrepo) : formatOf(subrepo),
    ),
  );
  const rows = targets.map((target, row) => {
    const shown = cells[row].map(({ text, state, faults }, column) => {
      const ariaCurrent = [target, "all"].includes(gpu.target) && columns[column] === chosen ? "true" : null;
      return element(
        "td",
        { ariaCurrent, className: `${state} ${width(columns[column].family)}`, title: faults.join("; ") },
        text,
      );
    });
    return element("tr", {}, element("th", { scope: "row" }, target), ...shown);
  });
  const states = distinct(cells.flat().map(({ state }) => state));
  byId("grid-section").hidden = !latest;
  byId("grid-note").replaceChildren(
    `Series ${series} in ${publication.name}, up to ${latest}. A tick means every product${states.includes("none") ? ", and a dash none" : ""}.`,
    states.includes("part") ? " Shaded cells are explained below." : "",
    element(
      "span",
      { className: "narrow" },
      groups.some(([family]) => width(family)) ? " Pick another distribution above to see its columns." : "",
    ),
  );
  byId("grid").replaceChildren(
    element(
      "thead",
      {},
      element("tr", {}, element("th", { scope: "col", rowSpan: 2 }, "Target"), ...groupHeadings),
      element("tr", {}, ...headings),
    ),
    element("tbody", {}, ...rows),
  );
  byId("lacking").replaceChildren(...faultLines(targets, columns, cells));
  const absent = published.filter((target) => !targets.includes(target));
  if (absent.length)
    byId("lacking").append(element("li", {}, element("b", {}, listed(absent)), `: nothing in ${publication.name}.`));
}
