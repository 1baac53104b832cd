// The commands for a choice, with the page's own address in them.

import { data, distroTitle, installOf, portable, published, targetsOf } from "./data.js";
import { byId, element, listed } from "./dom.js";
import { pulledIn } from "./ways.js";
/** @import { Choice } from "./questions.js" */
/** @import { Way } from "./ways.js" */

// The address goes into shell commands, so whatever a shell would act on is percent-encoded.
const here = new URL(".", location.href);
const folder = here.pathname.slice(0, -1).replace(/[^\w/.%-]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
const base = `${here.protocol}//${here.host}${folder}`;
// `decodeURIComponent` would throw on a name that is not UTF-8.
const decodedFolder = new URLSearchParams(`folder=${folder}`).get("folder") ?? "";
const isFile = here.protocol === "file:";
const isPlainAndRemote = here.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(here.hostname);

// What comes before a publication in an image's name, as `image_prefix` has it. A folder is served on this machine first.
const port = here.host === "localhost" || /[.:]/.test(here.host) ? "" : ({ "http:": ":80" }[here.protocol] ?? ":443");
const registry = isFile
  ? "127.0.0.1:8080"
  : `${here.host}${port}${/^(\/[a-z\d]+(([._]|__|-+)[a-z\d]+)*)+$/.test(folder) ? folder : ""}`;

/** @param {string} text */
const shellWord = (text) => (/^[\w/.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The titles of each method's steps. @param {Way} way @returns {Record<string, string>} */
function titles({ method }) {
  const usual = {
    check: "Trust the key",
    install: "Install",
    debug: "Debug symbols and sources (optional)",
    remove: "Uninstall",
    forget: "Remove the repository",
  };
  if (method.isManager) return { ...usual, add: "Add the repository and its key" };
  if (method.isContainer)
    return {
      ...usual,
      add: "Serve this folder",
      install: "Get the image",
      run: "Run it with the GPUs",
      remove: "Remove the image",
      forget: "Stop trusting the key",
    };
  return {
    ...usual,
    add: { tarball: "Download and check", spack: "Add the Spack repository" }[method.id] ?? "Make an environment",
  };
}

/** @param {Choice} choice @returns {Record<string, string | undefined>} */
function commandsOf({ way: { publication, series, subrepo, method, install }, product, also }) {
  const version = product.version ?? install.version;
  const names = [...product.names, ...also.map(({ beside }) => beside?.[1] ?? "")];
  /** @type {Record<string, boolean>} */
  const holds = {
    copy: data.address !== base,
    added: !version,
    prerelease: version.includes("~"),
    multiarch: install.target === "all",
    http: here.protocol === "http:",
    file: isFile,
  };
  const variants = data.commands[publication.taken ? "snapshots/@SNAPSHOT@" : publication.path][method.id];
  const [, steps] = variants.find(([conditions]) => conditions.every((condition) => holds[condition])) ?? [[], {}];
  /** @type {Record<string, string>} */
  const words = {
    BASE: base,
    REGISTRY: registry,
    FOLDER: shellWord(decodedFolder),
    SNAPSHOT: publication.name,
    SUBREPO: subrepo.name,
    // pip passes over a plain HTTP index on another machine unless it is named.
    TRUST: isPlainAndRemote ? ` --trusted-host ${here.host}` : "",
    VERSION: version,
    PORTABLE: portable(version),
    TARGET: install.target,
    PRODUCT: install.product,
    SERIES: series,
    IMAGE: product.id,
    NAMES: names.join(" ").replaceAll("@PORTABLE@", portable(version)),
    UNPACKED: names[0].replace(/\.tar\.\w+$/, ""),
    SHA256: install.offer.sha256 ?? "",
    TOP: install.offer.wheels?.[0] ?? "",
    WHEELS: install.offer.wheels?.join(" ") ?? "",
  };
  /** @param {string} text @param {Record<string, string>} values */
  const filled = (text, values) => text.replace(/@([A-Z\d]+)@/g, (whole, name) => values[name] ?? whole);
  const debug = [...pulledIn(install.relations, names)].flatMap((name) =>
    Object.hasOwn(install.relations.debug, name) ? install.relations.debug[name] : [],
  );
  return {
    ...Object.fromEntries(Object.entries(steps).map(([id, text]) => [id, filled(data.texts[text], words)])),
    debug: debug.length
      ? filled(data.texts[steps.install].split("\n").at(-1) ?? "", { ...words, NAMES: debug.toSorted().join(" ") })
      : undefined,
  };
}

/** What the commands cannot say themselves. @param {Way} way */
function remarks({ publication, method, subrepo, series, install }) {
  const targets = targetsOf(subrepo.series.filter(({ name }) => name === series));
  const included = method.isManager
    ? targets
    : targets.filter((target) => installOf(subrepo, series, target)?.version === install.version);
  return [
    install.target === "all" &&
      included.length &&
      (included.length < published.length ? `For ${listed(included)} only.` : `For all ${included.length} targets.`),
    method.isManager &&
      install.version &&
      `The machine will prefer ${publication.name}, and packages of ${series} that it already has move to that version.`,
    !install.version && "Put a name from the table of packages in place of PACKAGE.",
    method.id === "docker" && "Docker needs root, or membership of the group docker.",
    method.id === "docker" &&
      isPlainAndRemote &&
      `It pulls over plain HTTP only if ${here.host} is among the insecure-registries of /etc/docker/daemon.json.`,
    method.isContainer && !isFile && "If the image is not found, this server is a plain file server and no registry.",
    method.id === "spack" && "Needs Spack 1.0 or later.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {string} id @param {string} title @param {string} text @param {string[]} names Words that have one of these stand out. */
function step(id, title, text, names) {
  // Each word is an element, so that no line is wrapped at a hyphen.
  const words = text
    .split(/(\S+)/)
    .map((word) => (word.trim() ? element(names.some((name) => word.includes(name)) ? "b" : "span", {}, word) : word));
  const code = element("pre", { id: `commands-${id}` }, ...words);
  const button = element("button", { type: "button", ariaLabel: `Copy: ${title}`, ariaLive: "polite" }, "Copy");
  button.onclick = async () => {
    // Over plain HTTP there is no clipboard object, and only a selection can be copied.
    const bySelection = () => getSelection()?.selectAllChildren(code) ?? document.execCommand("copy");
    const copied = await (navigator.clipboard?.writeText(text).then(() => true, bySelection) ?? bySelection());
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return element(
    "div",
    { className: "step", id: `step-${id}` },
    element("header", {}, element("h3", {}, title), button),
    code,
  );
}

/** @param {Choice} choice @param {string[]} notes */
export function showSteps(choice, notes) {
  const {
    way: { gpu, distro, method, publication, install },
    product,
  } = choice;
  const [commands, title] = [commandsOf(choice), titles(choice.way)];
  const names = [
    ...product.names.map((name) => name.split("@")[0]),
    ...choice.also.map(({ beside }) => beside?.[1] ?? ""),
  ];
  /** @param {string[]} ids @param {boolean} areCounted */
  const steps = (ids, areCounted) =>
    ids
      .filter((id) => commands[id])
      .map((id, at) =>
        step(id, `${areCounted ? `${at + 1}. ` : ""}${title[id]}`, commands[id] ?? "", id === "install" ? names : []),
      );
  const version = product.version ?? install.version;
  const facts = [
    version && `Version ${method.isManager ? version : portable(version)}`,
    gpu.id === gpu.target ? gpu.name : gpu.target,
    method.isManager && distro && distroTitle(distro),
    publication.name,
  ];
  byId("chosen").textContent = [...facts, method.needsRoot ? "needs root" : "needs no root"]
    .filter(Boolean)
    .join(" · ");
  byId("unmet").replaceChildren(...notes.map((note) => element("p", {}, note)));
  byId("steps").replaceChildren(
    element("p", { id: "remarks", className: "quiet" }, remarks(choice.way)),
    ...steps(["add", "check", "install", "run"], true),
    ...steps(["debug", "remove", "forget"], false),
  );
}
