// @ts-check
// The page has two views, of the headers and of the libraries. Each is a tree of sizes, drawn as a treemap.
// File and symbol names reach the page through text nodes and properties only, never as markup.

/** @typedef {{from: string, line: number | null, include: string, conditional: boolean}} Step */
/** @typedef {{source: string, origin: string, bytes: number, path?: string, reason?: Step}} Header */
/** @typedef {{count: number, bytes: number}} Exports */
/** @typedef {{name: string, exports: Exports, reached: Exports | null}} Namespace */
/**
 * @typedef {{file: string, role: string, bytes: number, exports: Exports, namespaces: Namespace[], fitted: boolean,
 *   exports_before_fitting: number | null, reached: Exports | null}} Library
 */
/** @typedef {{name: string, parent: Part | null, children: Map<string, Part>, kept: number, dropped: number, header?: Header}} Part */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const MAX_TILES = 600;
const MAX_MATCHES = 12;
const MAX_STEPS = 200;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const plan = JSON.parse(byId("plan").textContent ?? "");
/** @type {Header[]} */
const headers = [...plan.headers, ...plan.dropped_headers];
/** @type {Library[]} */
const libraries = plan.libraries;
const bySource = new Map(headers.map((header) => [header.source, header]));

/** @param {number} bytes */
function size(bytes) {
  if (bytes >= 1e6) return `${(bytes / 1e6).toFixed(1)} MB`;
  return bytes >= 1e3 ? `${(bytes / 1e3).toFixed(1)} kB` : `${bytes} B`;
}

/** @param {number} count */
const number = (count) => count.toLocaleString("en");

/** @param {string} tag @param {...(string | Node)} children */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string} text @param {() => void} action */
function button(text, action) {
  const made = element("button", text);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} tag @param {(string | Node)[]} cells */
const tableRow = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));

// The trees of sizes.

/** @param {string} name @param {Part | null} parent @returns {Part} */
function part(name, parent) {
  return { name, parent, children: new Map(), kept: 0, dropped: 0 };
}

/**
 * Adds bytes to each part along a path, and gives the last.
 * @param {Part} root @param {string[]} path @param {number} kept @param {number} dropped
 */
function addBytes(root, path, kept, dropped) {
  let node = root;
  for (const name of path) {
    const child = node.children.get(name) ?? part(name, node);
    node.children.set(name, child);
    child.kept += kept;
    child.dropped += dropped;
    node = child;
  }
  return node;
}

/** Origins at the top, and below each its own folders. */
function headerTree() {
  const root = part("All", null);
  for (const header of headers) {
    const originFolder = `${header.origin.replace(/ \(generated\)$/, "").replace(/^@/, "external/")}/`;
    const start = header.source.lastIndexOf(originFolder);
    const within = start < 0 ? header.source : header.source.slice(start + originFolder.length);
    const kept = header.path === undefined ? 0 : header.bytes;
    addBytes(root, [header.origin, ...within.split("/")], kept, header.bytes - kept).header = header;
  }
  return root;
}

/** Libraries at the top, and below each the code and data that its namespaces export. */
function libraryTree() {
  const root = part("All", null);
  for (const library of libraries) {
    for (const { name, exports, reached } of library.namespaces) {
      const kept = (reached ?? exports).bytes;
      addBytes(root, [library.file, name], kept, exports.bytes - kept);
    }
  }
  return root;
}

// The treemap.

/** @param {Part} node */
const weight = (node) => node.kept + (byId("with-dropped").checked ? node.dropped : 0);

/**
 * How many of `areas` the next row takes: as many as make its tiles squarer.
 * @param {number[]} areas largest first @param {number} side the row's length
 */
function rowLength(areas, side) {
  /** @param {number} total @param {number} smallest */
  const worstRatio = (total, smallest) => Math.max((side ** 2 * areas[0]) / total ** 2, total ** 2 / (side ** 2 * smallest));
  let length = 1;
  let total = areas[0];
  while (length < areas.length && worstRatio(total + areas[length], areas[length]) <= worstRatio(total, areas[length - 1])) {
    total += areas[length];
    length += 1;
  }
  return length;
}

/**
 * A squarified treemap. Each row runs along the shorter side of the space that is left.
 * @param {number[]} weights largest first @param {Box} box @returns {Box[]}
 */
function layOut(weights, box) {
  /** @param {number[]} numbers */
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const scale = (box.width * box.height) / sum(weights);
  const areas = weights.map((each) => each * scale);
  const boxes = [];
  let { x, y, width, height } = box;
  while (areas.length > 0) {
    const isUpright = width >= height;
    const side = Math.min(width, height);
    const row = areas.splice(0, rowLength(areas, side));
    const depth = sum(row) / side;
    let along = 0;
    for (const area of row) {
      const length = area / depth;
      boxes.push(isUpright ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth });
      along += length;
    }
    if (isUpright) {
      x += depth;
      width -= depth;
    } else {
      y += depth;
      height -= depth;
    }
  }
  return boxes;
}

/** @param {Part} node */
function enter(node) {
  if (node.header) explain(node.header);
  else if (node.children.size > 0) draw(node);
}

/** @param {Part} node @param {Box} box */
function tile(node, { x, y, width, height }) {
  const made = button("", () => enter(node));
  const share = (100 * node.kept) / weight(node);
  made.className = "tile";
  made.title = `${node.name}: ${size(node.kept)} kept, ${size(node.dropped)} ${view.droppedWord}`;
  if (width > 44 && height > 18) made.append(element("span", node.name.split("/").pop() ?? ""));
  if (width > 90 && height > 38) made.append(element("span", `${size(node.kept)} of ${size(node.kept + node.dropped)}`));
  const background = `linear-gradient(to top, var(--kept) ${share}%, var(--dropped) ${share}%)`;
  Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`, background });
  return made;
}

/** @param {Part} node */
function draw(node) {
  view.shown = node;
  const trail = [];
  for (let /** @type {Part | null} */ step = node; step; step = step.parent) trail.unshift(step);
  byId("trail").replaceChildren(...trail.flatMap((step) => [button(step.name, () => draw(step)), " / "]));
  const children = [...node.children.values()].filter(weight).sort((a, b) => weight(b) - weight(a));
  const drawn = children.slice(0, MAX_TILES);
  const map = byId("map");
  const boxes = layOut(drawn.map(weight), { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight });
  map.replaceChildren(...drawn.map((child, index) => tile(child, boxes[index])));
}

// The panel about headers.

/** @param {Header} header */
function explain(header) {
  const verdict = header.path === undefined ? "is dropped: no public header reaches it." : `ships as include/${header.path}.`;
  const chain = element("ol");
  let step = header.reason;
  while (step && chain.childElementCount < MAX_STEPS) {
    const condition = step.conditional ? " (under a condition)" : "";
    const text = step.line === null ? `${step.from} names ` : `${step.from}:${step.line} includes `;
    chain.prepend(element("li", text, element("b", step.include), condition));
    step = step.line === null ? undefined : bySource.get(step.from)?.reason;
  }
  if (step) chain.prepend(element("li", "…"));
  byId("why").replaceChildren(element("b", header.source), ` (${size(header.bytes)}) ${verdict}`, chain);
}

/** @param {Header} header */
function matchItem(header) {
  const link = button(header.path ?? header.source, () => explain(header));
  return element("li", link, header.path === undefined ? " (dropped)" : "");
}

function search() {
  const text = byId("search").value.trim().toLowerCase();
  /** @param {Header} header */
  const isExact = (header) => Number(header.path?.toLowerCase() === text);
  const found = headers.filter((header) => text && `${header.path ?? ""}\n${header.source}`.toLowerCase().includes(text));
  found.sort((a, b) => isExact(b) - isExact(a));
  const items = found.slice(0, MAX_MATCHES).map(matchItem);
  if (found.length > MAX_MATCHES) items.push(element("li", `and ${found.length - MAX_MATCHES} more`));
  byId("matches").replaceChildren(...items);
  if (found.length) explain(found[0]);
  else byId("why").replaceChildren(text && "No header matches.");
}

/** @param {string} text */
function searchFor(text) {
  byId("search").value = text;
  search();
}

// The panel about libraries.

/** @param {Library} library */
function fittingSentence({ fitted, exports, exports_before_fitting: before, reached }) {
  if (fitted) return `It is linked to fit its headers${before === null ? "" : `, out of ${number(before)} symbols`}.`;
  if (reached === null) return "It ships as it was built.";
  const hidden = exports.count - reached.count;
  if (hidden === 0) return "Fitting would hide nothing.";
  return `Fitting would hide ${number(hidden)} of them, with ${size(exports.bytes - reached.bytes)} of their own code and data.`;
}

/** @param {Library} library */
function librarySection(library) {
  const titles = ["Namespace", "Exports", "Size", ...(library.reached ? ["If fitted", "Size"] : [])];
  /** @param {Exports | null} exports */
  const cells = (exports) => (exports ? [number(exports.count), size(exports.bytes)] : []);
  const rows = library.namespaces.map(({ name, exports, reached }) => tableRow("td", [name, ...cells(exports), ...cells(reached)]));
  const facts = element("p", `${size(library.bytes)}, with ${number(library.exports.count)} exports. ${fittingSentence(library)}`);
  const table = element("table", element("thead", tableRow("th", titles)), element("tbody", ...rows));
  const details = element("details", element("summary", "Exports by namespace"), table);
  details.toggleAttribute("open", library.role === "main");
  return [element("h2", `${library.file} (${library.role})`), facts, details];
}

// The views.

/** @param {{files: number, bytes: number}} amount */
const counted = ({ files, bytes }) => `${number(files)} headers (${size(bytes)})`;
const libraryBytes = libraries.reduce((sum, library) => sum + library.bytes, 0);
const librariesRoot = libraryTree();
const views = [
  {
    id: "headers",
    shown: headerTree(),
    droppedWord: "dropped",
    totals: `Keeps ${counted(plan.kept)} and drops ${counted(plan.dropped)}. Click a tile to open it.`,
  },
  {
    id: "libraries",
    shown: librariesRoot.children.size === 1 ? [...librariesRoot.children.values()][0] : librariesRoot,
    droppedWord: "hidden if fitted",
    totals: `The libraries take ${size(libraryBytes)}. The tiles show the code and data that they export, by namespace.`,
  },
];
let view = views[0];

/** @param {typeof view} chosen */
function show(chosen) {
  view = chosen;
  for (const each of views) {
    byId(`about-${each.id}`).hidden = each !== chosen;
    byId(`show-${each.id}`).setAttribute("aria-pressed", String(each === chosen));
  }
  byId("totals").textContent = view.totals;
  byId("dropped-word").textContent = view.droppedWord;
  draw(view.shown);
}

document.title = `${plan.name} ${plan.version} for ${plan.target}`;
byId("title").textContent = document.title;
for (const finding of plan.findings) {
  if (finding.severity === "error") byId("errors").append(element("div", `${finding.code}: ${finding.message}`));
}
for (const cost of plan.public) {
  const name = button(cost.name, () => searchFor(cost.name));
  byId("costs").append(tableRow("td", [name, size(cost.alone.bytes), size(cost.total.bytes)]));
}
byId("about-libraries").append(...libraries.flatMap(librarySection));
for (const each of views) byId(`show-${each.id}`).addEventListener("click", () => show(each));
byId("search").addEventListener("input", search);
byId("with-dropped").addEventListener("change", () => draw(view.shown));
addEventListener("resize", () => draw(view.shown));
show(view);
// A link such as plan.html#absl/base/config.h opens with that search.
searchFor(new URLSearchParams(`q=${location.hash.slice(1).replaceAll("+", "%2B")}`).get("q") ?? "");
