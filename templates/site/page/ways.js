// The combinations that are published and supported.

import { distinct, gpus, installOf, naturally } from "./data.js";
/** @import { Gpu, Install, Product, Publication, Relations, Subrepo } from "./data.js" */

/**
 * @typedef {{id: string, title: string, needsRoot?: boolean, isManager?: boolean, isContainer?: boolean}} Method
 * @typedef {{publication: Publication, series: string, gpu: Gpu, distro: ?Subrepo, subrepo: Subrepo, method: Method, install: Install}} Way
 */

/** In the order in which they are offered. @type {Method[]} */
export const METHODS = [
  ...["apt", "dnf", "zypper"].map((id) => ({ id, title: id, needsRoot: true, isManager: true })),
  ...["tarball", "pip", "uv"].map((id) => ({ id, title: id })),
  { id: "spack", title: "Spack" },
  { id: "podman", title: "podman", isContainer: true },
  { id: "apptainer", title: "Apptainer", isContainer: true },
  { id: "docker", title: "Docker", isContainer: true, needsRoot: true },
];

/** @param {Publication} publication */
export const seriesOf = (publication) =>
  distinct(publication.subrepos.flatMap(({ series }) => series.map(({ name }) => name))).toSorted((a, b) =>
    naturally(b, a),
  );

/** @param {Publication} publication @param {string} series @param {Gpu} gpu @returns {Way[]} */
function waysFor(publication, series, gpu) {
  const ways = METHODS.flatMap((method) =>
    publication.subrepos.flatMap((subrepo) => {
      const install = subrepo.methods.includes(method.id) && installOf(subrepo, series, gpu.target);
      // Spack's variant takes one target.
      const isOffered = install && (method.id !== "spack" || install.target !== "all");
      return isOffered ? [{ publication, series, gpu, subrepo, method, install }] : [];
    }),
  );
  const portables = ways.filter(({ subrepo }) => !subrepo.family);
  const supported = ways
    .filter(({ subrepo }) => subrepo.family && (gpu.distros?.includes(subrepo.name) ?? true))
    .toSorted(
      ({ subrepo: a }, { subrepo: b }) => naturally(a.family ?? "", b.family ?? "") || naturally(b.name, a.name),
    );
  return [
    ...supported.flatMap((native) => [native, ...portables].map((way) => ({ ...way, distro: native.subrepo }))),
    ...portables.map((way) => ({ ...way, distro: null })),
  ];
}

/** Made only for the publication that is asked for, since there may be hundreds. @param {Publication} publication */
export const waysOf = (publication) =>
  seriesOf(publication).flatMap((series) => gpus.flatMap((gpu) => waysFor(publication, series, gpu)));

/** These packages and all that they need. @param {Relations} relations @param {string[]} names */
export function pulledIn(relations, names) {
  const all = new Set(names);
  for (const name of all)
    if (Object.hasOwn(relations.needs, name)) relations.needs[name].forEach((needed) => all.add(needed));
  return all;
}

/** @param {Relations} relations @param {string[]} names */
export function goTogether(relations, names) {
  const all = relations.excluded.length ? pulledIn(relations, names) : new Set();
  return !relations.excluded.some((pair) => pair.every((name) => all.has(name)));
}

/** The products that are the same for every target, and that this one neither pulls in nor excludes. @param {Install} install @param {Product} product */
export function additions({ offer, relations }, product) {
  const present = pulledIn(relations, product.names);
  return offer.products.filter(
    ({ beside, names }) => beside && !present.has(names[0]) && goTogether(relations, [...product.names, ...names]),
  );
}
