// @ts-check
/// <reference lib="dom" />
// Lays out the report's data. Text only ever becomes text nodes, and each list grows a page at a time.

/**
 * @typedef {{level: string, rule?: string, environment: string, owner?: string, title: string,
 *   details?: string[], help?: string, chart?: [number, number][]}} Item
 * @typedef {{name: string, stalls: boolean, rounds: number, outcome: string, blockers: Item[]}} PoolNode
 * @typedef {{environment: string, setting: string, nodes: PoolNode[]}} NodeMap
 * @typedef {{maps: NodeMap[], lists: {title: string, items: Item[]}[]}} Data
 * @typedef {(item: Item) => boolean} Filter
 */

const PAGE_SIZE = 25;
const MOST_NAMED_NODES = 24;
const NO_OWNER = "(no owner)";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/**
 * What is between backticks becomes code.
 * @param {string} text
 */
function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/** @param {[number, number][]} columns Each size, with the evictions that are allowed at it. */
function chart(columns) {
  const [step, base, tallest] = [26, 42, 28];
  const most = Math.max(1, ...columns.map(([, evictions]) => evictions));
  const words = columns.map(([size, evictions]) => `${evictions} at ${size} pods`).join(", ");
  const svg = shape("svg", {
    width: columns.length * step,
    height: base + 14,
    role: "img",
    "aria-label": `Evictions allowed: ${words}`,
  });
  columns.forEach(([size, evictions], index) => {
    const [x, height] = [(index + 0.5) * step, (evictions / most) * tallest];
    const skipsSizes = index > 0 && size > columns[index - 1][0] + 1;
    svg.append(
      shape("rect", { x: x - 8, y: base - height, width: 16, height }),
      shape("text", { x, y: base - height - 3, class: evictions ? "" : "none" }, String(evictions)),
      shape("text", { x, y: base + 12, class: "size" }, `${skipsSizes ? "…" : ""}${size > 9999 ? "∞" : size}`),
    );
  });
  return element("figure", "", svg, element("figcaption", "", "evictions at each size"));
}

/** @param {Item} item */
function card(item) {
  const facts = [item.rule, item.environment === "." ? "" : item.environment, item.owner && `owner: ${item.owner}`];
  const text = element(
    "div",
    "",
    element("p", "title", element("span", "level", item.level), ...withCode(item.title)),
    element("p", "faint", facts.filter(Boolean).join(" · ")),
    ...(item.details ?? []).map((detail) => element("p", "", ...withCode(detail))),
  );
  if (item.help) text.append(element("p", "", element("strong", "", "Help: "), ...withCode(item.help)));
  return element("li", item.level, text, ...(item.chart ? [chart(item.chart)] : []));
}

/**
 * @param {string} title
 * @param {Item[]} items
 */
function pagedList(title, items) {
  const [count, cards, more] = [element("p", "faint"), element("ul", ""), element("button", "more", "Show more")];
  count.setAttribute("role", "status");
  let matching = items;

  function grow() {
    const added = matching.slice(cards.childElementCount, cards.childElementCount + PAGE_SIZE).map(card);
    cards.append(...added);
    more.hidden = cards.childElementCount === matching.length;
    count.textContent = matching.length ? `Showing ${cards.childElementCount} of ${matching.length}.` : "None.";
    return added;
  }
  more.addEventListener("click", () => {
    const [first] = grow();
    first.tabIndex = -1;
    first.focus();
  });

  return {
    section: element("section", "", element("h2", "", title), count, cards, more),
    /** @param {Filter} filter */
    show(filter) {
      matching = items.filter(filter);
      cards.replaceChildren();
      grow();
    },
  };
}

/**
 * @param {Item[]} items
 * @param {(filter: Filter) => void} onChange
 */
function filters(items, onChange) {
  /** @type {[string, (item: Item) => string | undefined][]} */
  const fields = [
    ["Owner", (item) => item.owner ?? NO_OWNER],
    ["Environment", (item) => item.environment],
    ["Rule", (item) => item.rule],
  ];
  const selects = fields.map(([name, valueOf]) => {
    const values = [...new Set(items.map((item) => valueOf(item) ?? ""))].filter(Boolean).sort();
    const select = element("select", "", new Option("All", ""), ...values.map((value) => new Option(value, value)));
    select.name = name.toLowerCase();
    return { select, valueOf, label: element("label", "", name, select) };
  });
  const search = element("input", "");
  search.type = "search";

  const form = element("form", "", ...selects.map(({ label }) => label), element("label", "", "Search", search));
  form.setAttribute("aria-label", "Filters");
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", (event) => event.target !== search && apply());
  search.addEventListener("input", apply);

  function apply() {
    const chosen = selects.map(({ select, valueOf }) => ({ value: select.value, valueOf })).filter((it) => it.value);
    const words = search.value.trim().toLowerCase();
    onChange((item) =>
      chosen.every(({ value, valueOf }) => valueOf(item) === value) && item.title.toLowerCase().includes(words)
    );
  }
  return form;
}

/**
 * The nodes are one stop for the Tab key, and the arrow keys move among them.
 * @param {NodeMap} map
 */
function nodeMap({ environment, setting, nodes }) {
  const [grid, detail] = [element("div", "map"), element("div", "")];
  grid.setAttribute("role", "toolbar");
  grid.setAttribute("aria-label", `Nodes of ${environment}`);
  detail.setAttribute("aria-live", "polite");

  const buttons = nodes.map((node, index) => {
    const [className, mark] = node.stalls ? ["stalls", "✕"] : node.rounds > 1 ? ["slow", node.rounds] : ["", "✓"];
    const button = element("button", className, nodes.length > MOST_NAMED_NODES ? `${mark}` : `${mark} ${node.name}`);
    button.title = `${node.name} ${node.outcome}`;
    button.setAttribute("aria-label", button.title);
    button.addEventListener("click", () => choose(index));
    return button;
  });
  let current = Math.max(0, nodes.findIndex((node) => node.stalls));

  /** @param {number} index */
  function choose(index) {
    current = Math.min(Math.max(index, 0), nodes.length - 1);
    buttons.forEach((button, position) => {
      button.tabIndex = position === current ? 0 : -1;
      button.setAttribute("aria-pressed", String(position === current));
    });
    const blockers = element("ul", "", ...nodes[current].blockers.map(card));
    detail.replaceChildren(element("p", "title", `${buttons[current].title}.`), blockers);
  }
  grid.addEventListener("keydown", (event) => {
    const perRow = buttons.filter((button) => button.offsetTop === buttons[0].offsetTop).length;
    /** @type {Record<string, number>} */
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow, Home: -Infinity, End: Infinity };
    if (!(event.key in steps)) return;
    event.preventDefault();
    choose(current + steps[event.key]);
    buttons[current].focus();
  });

  grid.append(...buttons);
  choose(current);
  const legend = element("p", "faint", `${setting} ✕ stalls, ✓ drains at once, and a number is rounds of evictions.`);
  return element("section", "", element("h2", "", `Nodes of ${environment}`), legend, grid, detail);
}

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const lists = data.lists.map(({ title, items }) => pagedList(title, items));
const show = (/** @type {Filter} */ filter) => lists.forEach((list) => list.show(filter));
show(() => true);
document.querySelector("main")?.append(
  ...data.maps.map(nodeMap),
  filters(data.lists.flatMap((list) => list.items), show),
  ...lists.map((list) => list.section),
);
