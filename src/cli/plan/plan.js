// @ts-check
// File names reach the page through text nodes and properties only, never as markup.

/** @typedef {{from: string, line: number | null, include: string, conditional: boolean}} Step */
/** @typedef {{source: string, origin: string, bytes: number, path?: string, reason?: Step}} Header */
/** @typedef {{name: string, parent: Folder | null, children: Map<string, Folder>, kept: number, dropped: number, header?: Header}} Folder */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const plan = JSON.parse(byId("plan").textContent ?? "");
/** @type {Header[]} */
const headers = [...plan.headers, ...plan.dropped_headers];
const bySource = new Map(headers.map((header) => [header.source, header]));
const MAX_TILES = 600;
const MAX_MATCHES = 12;
const MAX_STEPS = 200;

/** @param {number} bytes */
function size(bytes) {
  if (bytes >= 1e6) return `${(bytes / 1e6).toFixed(1)} MB`;
  return bytes >= 1e3 ? `${(bytes / 1e3).toFixed(1)} kB` : `${bytes} B`;
}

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

/** @param {string} name @param {Folder | null} parent @returns {Folder} */
function folder(name, parent) {
  return { name, parent, children: new Map(), kept: 0, dropped: 0 };
}

/** Origins at the top, and below each its own folders. */
function buildFolders() {
  const root = folder("All", null);
  for (const header of headers) {
    const place = `${header.origin.replace(/ \(generated\)$/, "").replace(/^@/, "external/")}/`;
    const start = header.source.lastIndexOf(place);
    const within = start < 0 ? header.source : header.source.slice(start + place.length);
    let node = root;
    for (const part of [header.origin, ...within.split("/")]) {
      const child = node.children.get(part) ?? folder(part, node);
      node.children.set(part, child);
      node = child;
      node[header.path === undefined ? "dropped" : "kept"] += header.bytes;
    }
    node.header = header;
  }
  return root;
}

/** @param {Folder} node */
const weight = (node) => node.kept + (byId("with-dropped").checked ? node.dropped : 0);

/**
 * A squarified treemap: each row takes nodes for as long as that makes its tiles squarer.
 * @param {Folder[]} nodes largest first @param {Box} box @returns {[Folder, Box][]}
 */
function layOut(nodes, { x, y, width, height }) {
  const scale = (width * height) / nodes.reduce((sum, node) => sum + weight(node), 0);
  const areas = nodes.map((node) => weight(node) * scale);
  /** @type {[Folder, Box][]} */
  const tiles = [];
  for (let first = 0; first < nodes.length; ) {
    const side = Math.min(width, height);
    /** @param {number} total @param {number} last */
    const worst = (total, last) => Math.max((side ** 2 * areas[first]) / total ** 2, total ** 2 / (side ** 2 * areas[last]));
    let [end, total] = [first + 1, areas[first]];
    while (end < nodes.length && worst(total + areas[end], end) <= worst(total, end - 1)) total += areas[end++];
    const [depth, upright] = [total / side, width >= height];
    for (let along = 0; first < end; first++) {
      const length = areas[first] / depth;
      tiles.push([nodes[first], upright ? { x, y: y + along, width: depth, height: length } : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    if (upright) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return tiles;
}

/** @param {Folder} node @param {Box} box */
function tile(node, { x, y, width, height }) {
  const made = button("", () => (node.header ? explain(node.header) : draw(node)));
  const share = (100 * node.kept) / weight(node);
  made.className = "tile";
  made.title = `${node.name}: ${size(node.kept)} kept, ${size(node.dropped)} dropped`;
  if (width > 44 && height > 18) made.append(element("span", node.name.split("/").pop() ?? ""));
  if (width > 90 && height > 38) made.append(element("span", `${size(node.kept)} of ${size(node.kept + node.dropped)}`));
  const background = `linear-gradient(to top, var(--kept) ${share}%, var(--dropped) ${share}%)`;
  Object.assign(made.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`, background });
  return made;
}

let shown = buildFolders();

/** @param {Folder} node */
function draw(node) {
  shown = node;
  const trail = [];
  for (let /** @type {Folder | null} */ step = node; step; step = step.parent) trail.unshift(step);
  byId("trail").replaceChildren(...trail.flatMap((step) => [button(step.name, () => draw(step)), " / "]));
  const nodes = [...node.children.values()].filter(weight).sort((a, b) => weight(b) - weight(a));
  const map = byId("map");
  const tiles = layOut(nodes.slice(0, MAX_TILES), { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight });
  map.replaceChildren(...tiles.map(([child, box]) => tile(child, box)));
}

/** @param {Header} header */
function explain(header) {
  const verdict = header.path === undefined ? "is dropped: no public header reaches it." : `ships as include/${header.path}.`;
  const chain = element("ol");
  let step = header.reason;
  for (; step && chain.childElementCount < MAX_STEPS; step = step.line === null ? undefined : bySource.get(step.from)?.reason) {
    const condition = step.conditional ? " (under a condition)" : "";
    const text = step.line === null ? `${step.from} names ` : `${step.from}:${step.line} includes `;
    chain.prepend(element("li", text, element("b", step.include), condition));
  }
  if (step) chain.prepend(element("li", "…"));
  byId("why").replaceChildren(element("b", header.source), ` (${size(header.bytes)}) ${verdict}`, chain);
}

function search() {
  const text = byId("search").value.trim().toLowerCase();
  /** @param {Header} header */
  const isExact = (header) => Number(header.path?.toLowerCase() === text);
  const found = headers.filter((header) => text && `${header.path ?? ""}\n${header.source}`.toLowerCase().includes(text));
  found.sort((a, b) => isExact(b) - isExact(a));
  const items = found.slice(0, MAX_MATCHES).map((header) => {
    return element("li", button(header.path ?? header.source, () => explain(header)), header.path === undefined ? " (dropped)" : "");
  });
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

/** @param {{files: number, bytes: number}} amount */
const counted = ({ files, bytes }) => `${files.toLocaleString("en")} headers (${size(bytes)})`;
document.title = byId("title").textContent = `${plan.name} ${plan.version} for ${plan.target}`;
byId("totals").textContent = `Keeps ${counted(plan.kept)} and drops ${counted(plan.dropped)}. Click a tile to open it.`;
for (const finding of plan.findings) {
  if (finding.severity === "error") byId("errors").append(element("div", `${finding.code}: ${finding.message}`));
}
for (const cost of plan.public) {
  const name = element("td", button(cost.name, () => searchFor(cost.name)));
  byId("costs").append(element("tr", name, element("td", size(cost.alone.bytes)), element("td", size(cost.total.bytes))));
}
byId("search").addEventListener("input", search);
byId("with-dropped").addEventListener("change", () => draw(shown));
addEventListener("resize", () => draw(shown));
draw(shown);
// A link such as plan.html#absl/base/config.h opens with that search.
searchFor(new URLSearchParams(`q=${location.hash.slice(1).replaceAll("+", "%2B")}`).get("q") ?? "");
