// What `src/site/page/` tells the script, with its positions in tables followed.

/**
 * @typedef {{name: string, family: string, target: string, distros: ?string[]}} GpuEntry
 * @typedef {{fingerprint: string, user: string, expires: ?string, role: string, development: boolean}} Key
 * @typedef {{id: string, kind: string, summary: string, names: string[], version?: string, beside?: [string, string]}} Product
 * @typedef {{products: Product[], wheels?: string[], sha256?: string}} Offer
 * @typedef {{needs: Record<string, string[]>, debug: Record<string, string[]>, excluded: [string, string][]}} Relations
 * @typedef {{name: string, product: string, relations: number, installs: [string, number, number][]}} Series
 * @typedef {{series: Series[], rows: [number, number][]}} Listing
 * @typedef {{name: string, family: ?string, methods: string[]}} SubrepoEntry
 * @typedef {{path: string, taken: ?[string, string], subrepos: [number, number][]}} PublicationEntry
 * @typedef {object} Data
 * @property {?string} address
 * @property {Record<string, GpuEntry>} gpus
 * @property {Key[]} keys
 * @property {PublicationEntry[]} publications
 * @property {SubrepoEntry[]} subrepos
 * @property {Listing[]} listings
 * @property {Offer[]} offers
 * @property {Relations[]} relations
 * @property {[string, string][]} versions
 * @property {number[]} version_order
 * @property {[string, string, ?string, string[]][]} names
 * @property {[number, number, number][]} rows
 * @property {Record<string, Record<string, [string[], Record<string, number>][]>>} commands
 * @property {string[]} texts
 */

/**
 * @typedef {SubrepoEntry & Listing} Subrepo
 * @typedef {{path: string, name: string, taken: ?[string, string], subrepos: Subrepo[]}} Publication
 * @typedef {GpuEntry & {id: string}} Gpu Its target may also be `all` or `any`.
 * @typedef {{target: string, product: string, version: string, offer: Offer, relations: Relations}} Install
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const naturally = new Intl.Collator("en", { numeric: true }).compare;
/** @param {string} a @param {string} b */
const byGeneration = (a, b) => a.length - b.length || (a < b ? -1 : 1);
/** @template T @param {T[]} values */
export const distinct = (values) => [...new Set(values)];

const versions = new Map(
  data.version_order.map((at, rank) => [data.versions[at][0], { rank, portable: data.versions[at][1] }]),
);
/** @param {string} version */
export const portable = (version) => versions.get(version)?.portable ?? "";
/** @param {string[]} all */
export const newest = (all) =>
  all.toSorted((a, b) => (versions.get(a)?.rank ?? -1) - (versions.get(b)?.rank ?? -1)).at(-1);

/** @param {Subrepo} a @param {Subrepo} b */
const distrosFirst = (a, b) =>
  Number(!a.family) - Number(!b.family) || naturally(a.family ?? "", b.family ?? "") || naturally(a.name, b.name);

/** The channels, and then the named snapshots from the newest back. @type {Publication[]} */
export const publications = data.publications
  .map(({ path, taken, subrepos }) => ({
    path,
    name: path.replace("snapshots/", ""),
    taken,
    subrepos: subrepos
      .map(([subrepo, listing]) => ({ ...data.subrepos[subrepo], ...data.listings[listing] }))
      .toSorted(distrosFirst),
  }))
  .toSorted((a, b) =>
    a.taken && b.taken ? Date.parse(b.taken[1]) - Date.parse(a.taken[1]) : Number(!b.taken) - Number(!a.taken),
  );

/** @param {Series[]} series */
export const targetsOf = (series) =>
  distinct(series.flatMap(({ installs }) => installs.map(([target]) => target)))
    .filter((target) => target.startsWith("gfx"))
    .toSorted(byGeneration);

export const published = targetsOf(data.listings.flatMap((listing) => listing.series));
const products = Object.entries(data.gpus).map(([id, gpu]) => ({ id, ...gpu }));
/** @param {string} target @param {string} name @param {string} family @returns {Gpu} */
const standIn = (target, name, family) => ({ id: target, name, family, target, distros: null });

/** The matrix's products, each published target by its own name, and all together. @type {Gpu[]} */
export const gpus = [
  ...products.toSorted((a, b) => naturally(a.family, b.family) || naturally(a.name, b.name)),
  ...published.map((target) => standIn(target, target, "other")),
  published.length ? standIn("all", "All GPUs", "all") : standIn("any", "Any GPU", "other"),
];

/** @type {Map<string, Offer>} */
const knownOffers = new Map();

/** The targets share an offer, in which a tab stands for the target. @param {number} at @param {string} target */
function offerFor(at, target) {
  const filled = () =>
    JSON.parse(JSON.stringify(data.offers[at]), (_, value) =>
      typeof value === "string" ? value.replaceAll("\t", target) : value,
    );
  const offer = knownOffers.get(`${at} ${target}`) ?? /** @type {Offer} */ (filled());
  knownOffers.set(`${at} ${target}`, offer);
  return offer;
}

/** @param {Subrepo} subrepo @param {string} name @param {string} wanted @returns {Install | undefined} */
export function installOf(subrepo, name, wanted) {
  const series = subrepo.series.find((other) => other.name === name);
  const found = series?.installs.find(([target]) => target === wanted || target === "any");
  if (!series || !found) return undefined;
  return {
    target: found[0],
    product: series.product,
    version: data.versions[found[1]][0],
    offer: offerFor(found[2], found[0]),
    relations: data.relations[series.relations],
  };
}

const TITLES = new Map([
  ["rhel", "RHEL"],
  ["sles", "SLES"],
  ["oracle", "Oracle Linux"],
  ["rocky", "Rocky Linux"],
  ["opensuse", "openSUSE"],
]);
/** @param {string} word */
export const titled = (word) => TITLES.get(word) ?? word.charAt(0).toUpperCase() + word.slice(1);
/** @param {SubrepoEntry} distro */
export const release = ({ name, family }) =>
  (family &&
    name.startsWith(family) &&
    name
      .slice(family.length)
      .replace(/^[.-]/, "")
      .replace(/^(\d\d)(\d\d)$/, "$1.$2")) ||
  name;
/** @param {SubrepoEntry} distro */
export const distroTitle = (distro) =>
  distro.name === distro.family ? titled(distro.name) : `${titled(distro.family ?? "")} ${release(distro)}`;
