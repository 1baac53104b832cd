/**
 * @typedef {{add: string, install: string, remove: string, forget: string}} Commands
 * @typedef {{target: ?string, version: string, names: string[], optional: string[], debug?: string[], commands: ?Commands}} Install
 * @typedef {{installs: Install[], packages: [string, string, number, string, string][]}} Listing
 * @typedef {{channel: string, subrepo: string, family: string, method: string, listing: number, commands: ?Commands[]}} Method
 * @typedef {{name: string, family: string, target: ?string, distros: ?string[]}} Gpu
 * @typedef {{fingerprint: string, user: string, expires: ?string, role: string, development: boolean}} Key
 * @typedef {{id: string, gpu: Gpu, method: Method, install: Install, distro: ?Method}} Way One supported combination.
 * @typedef {{key: string, title: string, of: (way: Way) => [string, string]}} Question
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{address: ?string, gpus: Record<string, Gpu>, keys: Key[], methods: Method[], listings: Listing[]}} */
const data = JSON.parse(byId("data").textContent ?? "");
const search = /** @type {HTMLInputElement} */ (byId("search"));
const MOST_ROWS = 300;

// The address goes into shell commands, so whatever a shell would act on is percent-encoded.
const here = new URL(".", location.href);
const base = `${here.protocol}//${here.host}${here.pathname.slice(0, -1).replace(/[^\w/.%-]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`)}`;

// pip passes over a plain HTTP index on another machine unless it is named.
const isPlain = here.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(here.hostname);
const pipTrust = isPlain ? ` --trusted-host ${here.host}` : "";

/** @type {Record<string, string>} */
const NAMES = { rhel: "RHEL", sles: "SLES", oracle: "Oracle Linux", rocky: "Rocky Linux" };
/** @param {string} word */
const titled = (word) => (Object.hasOwn(NAMES, word) ? NAMES[word] : word.charAt(0).toUpperCase() + word.slice(1));
/** @param {Method} distro */
const release = (distro) => distro.subrepo.slice(distro.family.length).replace(/^(\d\d)(\d\d)$/, "$1.$2");
/** @param {string} a @param {string} b */
const naturally = (a, b) => a.localeCompare(b, "en", { numeric: true });
/** @param {string} a @param {string} b */
const byGeneration = (a, b) => a.length - b.length || (a < b ? -1 : 1);

/**
 * Text is only ever added as text.
 * @param {string} tag @param {Record<string, unknown>} properties @param {(Node | string)[]} children
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const targets = [...new Set(data.listings.flatMap((listing) => listing.installs.flatMap((install) => install.target ?? [])))].toSorted(byGeneration);

/** The matrix's products, and a stand-in for each published target that has none. @returns {[string, Gpu][]} */
function gpus() {
  const known = Object.entries(data.gpus).toSorted(([, a], [, b]) => naturally(a.family, b.family) || naturally(a.name, b.name));
  const others = targets.length ? targets.filter((target) => !known.some(([, gpu]) => gpu.target === target)) : [null];
  /** @param {?string} target @returns {[string, Gpu]} */
  const standIn = (target) => [target ?? "any", { name: target ?? "Any", family: "other", target, distros: null }];
  return [...known, ...others.map(standIn)];
}

const native = data.methods.filter((method) => method.commands).toSorted((a, b) => naturally(a.family, b.family) || naturally(b.subrepo, a.subrepo));

/** @type {Way[]} */
const ways = gpus().flatMap(([id, gpu]) => {
  /** @param {Method} method */
  const installOf = (method) => data.listings[method.listing].installs.find((install) => install.target === gpu.target || install.target === null);
  const published = native.filter(installOf);
  const supported = published.filter((distro) => gpu.distros?.includes(distro.subrepo) ?? true);
  const distros = published.length ? [...new Map(supported.map((distro) => [distro.subrepo, distro])).values()] : [null];
  return distros.flatMap((distro) =>
    data.methods
      .filter((method) => !method.commands || method.subrepo === distro?.subrepo)
      .toSorted((a, b) => Number(!a.commands) - Number(!b.commands))
      .flatMap((method) => [installOf(method) ?? []].flat().map((install) => ({ id, gpu, method, install, distro }))),
  );
});

/** Each narrows the ways that the next one offers. @type {Question[]} */
const QUESTIONS = [
  { key: "family", title: "Device family", of: (way) => [way.gpu.family, titled(way.gpu.family)] },
  { key: "gpu", title: "GPU", of: ({ id, gpu }) => [id, gpu.target && gpu.name !== gpu.target ? `${gpu.name} (${gpu.target})` : gpu.name] },
  { key: "distribution", title: "Distribution", of: (way) => [way.distro?.family ?? "linux", titled(way.distro?.family ?? "linux")] },
  { key: "distro", title: "Release", of: ({ distro }) => [distro?.subrepo ?? "any", (distro && release(distro)) || "Any"] },
  { key: "method", title: "Method", of: (way) => [way.method.method, way.method.method] },
  { key: "channel", title: "Channel", of: (way) => [way.method.channel, way.method.channel] },
];

/** @param {string} key @param {string} title @param {Map<string, string>} options @param {string[]} chosen */
function control(key, title, options, chosen) {
  /** @param {[string, string]} option */
  const pill = ([value, label]) => {
    const input = element("input", { type: key === "with" ? "checkbox" : "radio", name: key, value, id: `${key}-${value}`, checked: chosen.includes(value) });
    return element("label", { className: "pill" }, input, label);
  };
  const body = key === "gpu"
    ? element("select", { name: key, id: key, ariaLabel: title }, ...[...options].map(([value, label]) => element("option", { value, selected: chosen.includes(value) }, label)))
    : element("div", { className: "pills" }, ...[...options].map(pill));
  return element("fieldset", {}, element("legend", {}, title), body);
}

/** A control with the same options and choice stays, and so keeps the focus. @param {HTMLElement[]} controls */
function showControls(controls) {
  const form = byId("choices");
  /** @param {Element} fieldset */
  const state = (fieldset) => fieldset.innerHTML + [...fieldset.querySelectorAll(":checked")].map((chosen) => chosen.outerHTML).join("");
  controls.forEach((made, index) => {
    const shown = form.children[index];
    if (!shown) form.append(made);
    else if (state(shown) !== state(made)) shown.replaceWith(made);
  });
  [...form.children].slice(controls.length).forEach((spare) => spare.remove());
}

/** Shows the supported way that is closest to what is wanted. @param {URLSearchParams} wanted */
function choose(wanted) {
  // A link may name only the GPU and the distro.
  wanted.set("family", wanted.get("family") ?? ways.find((way) => way.id === wanted.get("gpu"))?.gpu.family ?? "");
  wanted.set("distribution", wanted.get("distribution") ?? data.methods.find((method) => method.subrepo === wanted.get("distro"))?.family ?? "");
  const settled = new URLSearchParams();
  const controls = [];
  let left = ways;
  for (const { key, title, of } of QUESTIONS) {
    const options = new Map(left.map(of));
    const value = [wanted.get(key) ?? "", ...options.keys()].find((option) => options.has(option)) ?? "";
    settled.set(key, value);
    left = left.filter((way) => of(way)[0] === value);
    controls.push(control(key, title, options, [value]));
  }
  const [way] = left;
  const also = way.install.optional.filter((name) => wanted.getAll("with").includes(name));
  also.forEach((name) => settled.append("with", name));
  if (way.install.optional.length) {
    controls.push(control("with", "Also install", new Map(way.install.optional.map((name) => [name, name])), also));
  }
  showControls(controls);
  showSteps(way, also);
  showGrid(way);
  showPackages(way.method);
  search.oninput = () => showPackages(way.method);
  return settled;
}

/** @param {Way} way @param {string[]} also */
function showSteps({ gpu, method, install }, also) {
  const commands = install.commands ?? method.commands?.[data.address === base ? 0 : 1];
  const names = [...install.names.toSorted((a, b) => a.length - b.length), ...also].join(" ") || "PACKAGE";
  const first = { tarball: "Download and check", pip: "Make an environment" }[method.method] ?? "Add the repository and its key";
  /** @type {[keyof Commands, string][]} */
  const steps = [["add", `1. ${first}`], ["install", "2. Install"], ["remove", "Uninstall"], ["forget", "Remove the repository"]];
  /** @param {string} text */
  const filled = (text) => text.replaceAll("@BASE@", base).replaceAll("@PACKAGES@", names).replaceAll("@TRUST@", pipTrust);
  const shown = steps.flatMap(([id, title]) => (commands?.[id] ? step(id, title, filled(commands[id])) : []));
  if (install.debug && commands) {
    shown.splice(2, 0, step("debug", "Debug symbols and sources (optional)", commands.install.replaceAll("@PACKAGES@", install.debug.join(" "))));
  }
  byId("steps").replaceChildren(...shown);
  byId("chosen").textContent = [install.version && `Version ${install.version}`, gpu.target, method.channel].filter(Boolean).join(" · ");
}

/** @param {string} id @param {string} title @param {string} text */
function step(id, title, text) {
  const code = element("pre", { id: `commands-${id}` }, text);
  const button = element("button", { type: "button", ariaLabel: `Copy: ${title}`, ariaLive: "polite" }, "Copy");
  button.onclick = async () => {
    // Over plain HTTP there is no clipboard object, and only a selection can be copied.
    const bySelection = () => getSelection()?.selectAllChildren(code) ?? document.execCommand("copy");
    const copied = await (navigator.clipboard?.writeText(text).then(() => true, bySelection) ?? bySelection());
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return element("div", { className: "step", id: `step-${id}` }, element("header", {}, element("h3", {}, title), button), code);
}

/** @param {Way} way */
function showGrid({ gpu, method: chosen }) {
  const columns = data.methods.filter((method) => method.channel === chosen.channel).toSorted((a, b) => Number(!a.commands) - Number(!b.commands) || naturally(a.subrepo, b.subrepo));
  /** @param {string} target @param {Method} method */
  const version = (target, method) => data.listings[method.listing].installs.find((install) => install.target === target)?.version;
  const newest = targets.flatMap((target) => columns.flatMap((method) => version(target, method) ?? [])).toSorted(naturally).at(-1);
  /** @param {string} target @param {Method} method */
  const cell = (target, method) => {
    const found = version(target, method);
    const ariaCurrent = target === gpu.target && method === chosen ? "true" : null;
    return element("td", { ariaCurrent, className: found === newest ? "newest" : "" }, found === newest ? "✓" : (found ?? "–"));
  };
  const groups = columns.map((method) => (method.commands ? titled(method.family) : "Portable"));
  const groupHeadings = [...new Set(groups)].map((group) => element("th", { scope: "col", colSpan: groups.filter((other) => other === group).length }, group));
  const headings = columns.map((method) => element("th", { scope: "col" }, method.commands ? release(method) : method.method));
  const rows = targets.map((target) => element("tr", {}, element("th", { scope: "row" }, target), ...columns.map((method) => cell(target, method))));
  byId("grid-section").hidden = !newest;
  byId("grid-note").textContent = `In ${chosen.channel}. ✓ stands for ${newest}.`;
  byId("grid").replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "col", rowSpan: 2 }, "Target"), ...groupHeadings), element("tr", {}, ...headings)),
    element("tbody", {}, ...rows),
  );
}

/** @param {number} bytes */
function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {Method} method */
function showPackages(method) {
  const words = search.value.toLowerCase().split(/\s+/);
  const all = data.listings[method.listing].packages.toSorted(([a], [b]) => naturally(a, b));
  const found = all.filter(([name, , , summary]) => words.every((word) => `${name} ${summary}`.toLowerCase().includes(word)));
  const rows = found.slice(0, MOST_ROWS).map(([name, version, bytes, summary, path]) => {
    const link = element("a", { href: `${method.channel}/${method.subrepo}/${path.split("/").map(encodeURIComponent).join("/")}` }, name);
    return element("tr", {}, ...[link, version, size(bytes), summary].map((content) => element("td", {}, content)));
  });
  const headings = ["Name", "Version", "Size", "Description"].map((title) => element("th", { scope: "col" }, title));
  byId("packages").replaceChildren(element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
  byId("count").textContent = `${found.length} of ${all.length} in ${method.channel}/${method.subrepo}${found.length > rows.length ? `; the first ${rows.length} are shown` : ""}`;
}

/** @param {Key} key */
function describe(key) {
  const expiry = key.expires ? `${Date.parse(key.expires) < Date.now() ? "expired" : "expires"} on ${key.expires.slice(0, 10)}` : "does not expire";
  const caution = key.development ? " It is a development key, not meant for production." : "";
  return [
    element("p", {}, element("code", {}, key.fingerprint.replace(/.{4}(?!$)/g, "$& "))),
    element("p", { className: "quiet" }, `This key of ${key.user} ${key.role} the repository. It ${expiry}.${caution} `, element("a", { href: "key.asc" }, "key.asc")),
  ];
}

byId("keys").replaceChildren(...data.keys.flatMap(describe));
if (ways.length) {
  const form = /** @type {HTMLFormElement} */ (byId("choices"));
  const fromAddress = () => choose(new URLSearchParams(location.hash.slice(1) || location.search));
  const typed = () => new URLSearchParams([...new FormData(form)].map(([key, value]) => [key, String(value)]));
  form.onchange = () => history.replaceState(null, "", `#${choose(typed())}`);
  form.onsubmit = (event) => event.preventDefault();
  addEventListener("hashchange", fromAddress);
  fromAddress();
} else {
  byId("chosen").textContent = "Nothing is published yet.";
}
