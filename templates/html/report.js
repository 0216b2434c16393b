// @ts-check
/// <reference lib="dom" />
// Lays out the report's data. Text only ever becomes text nodes, and the filters live in the page's address.

/**
 * @typedef {{kind: string, from: number, until: number | null, title: string}} Stretch
 * @typedef {{level: string, title: string, environment: string, rules?: string[], owners?: string[], nodes?: string[],
 *   group?: string, details?: string[], help?: string, chart?: [number, number][], diff?: string, bar?: Stretch[],
 *   rank?: number}} Item
 * @typedef {{seconds: number, ticks: [number, string][], legend: [string, string][]}} Axis
 * @typedef {{title: string, remarks: string[], axis: Axis | null, items: Item[]}} List
 * @typedef {(item: Item) => boolean} Filter
 */

const FIRST_PAGE = 25;
const SEVERITIES = ["error", "warning", "note", "doubt", "risk"];
const NO_OWNER = "(no owner)";
/** A size from here on stands for one with no upper limit. */
const ENDLESS = 2 ** 31 - 1;

/**
 * Each filter's name in the address, and an item's values for it.
 * @type {[string, (item: Item) => string[]][]}
 */
const FIELDS = [
  ["severity", (item) => SEVERITIES.filter((severity) => severity === item.level)],
  ["owner", (item) => item.owners ?? [NO_OWNER]],
  ["environment", (item) => [item.environment]],
  ["rule", (item) => item.rules ?? []],
  ["node", (item) => item.nodes ?? []],
];

/** @type {List[]} */
const lists = JSON.parse(document.getElementById("data")?.textContent ?? "");
const allItems = lists.flatMap((list) => list.items);
const hasEnvironments = allItems.some((item) => item.environment !== allItems[0].environment);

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
 * What is between backticks becomes code.
 * @param {string} className
 * @param {string} text
 */
function paragraph(className, text) {
  return element("p", className, ...text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part)));
}

/** @param {[number, number][]} columns Each size, with the evictions that are allowed at it. */
function chart(columns) {
  const most = Math.max(1, ...columns.map(([, evictions]) => evictions));
  const drawn = columns.map(([size, evictions], index) => {
    const bar = element("i", "");
    bar.style.height = `${(evictions / most) * 1.5}rem`;
    const skipsSizes = index > 0 && size > columns[index - 1][0] + 1;
    const label = `${skipsSizes ? "…" : ""}${size >= ENDLESS ? "∞" : size}`;
    return element("span", evictions ? "" : "none", element("b", "", String(evictions)), bar, element("small", "", label));
  });
  const all = element("div", "", ...drawn);
  all.role = "img";
  all.ariaLabel = `Evictions allowed: ${columns.map(([size, evictions]) => `${evictions} at ${size} pods`).join(", ")}`;
  return element("figure", "", all, element("figcaption", "", "evictions at each size"));
}

/** @param {string} diff */
function diffLines(diff) {
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "faint" };
  return element("pre", "", ...diff.trimEnd().split("\n").map((line) => element("span", kinds[line[0]] ?? "", `${line}\n`)));
}

/** @param {Item} item */
function facts(item) {
  const owners = item.group ? [] : (item.owners ?? []).map((owner) => `owner: ${owner}`);
  return [...(item.rules ?? []), ...(hasEnvironments ? [item.environment] : []), ...owners].join(" · ");
}

/** @param {Item} item */
function card(item) {
  const title = paragraph("title", item.title);
  title.prepend(element("span", "level", item.level), " ");
  const text = element("div", "", title, element("p", "faint", facts(item)));
  for (const detail of item.details ?? []) text.append(paragraph("", detail));
  if (item.help) text.appendChild(paragraph("", item.help)).prepend(element("strong", "", "Help: "));
  if (item.diff) text.append(diffLines(item.diff));
  return element("li", `card ${item.level}`, text, ...(item.chart ? [chart(item.chart)] : []));
}

/**
 * @param {HTMLElement} part
 * @param {Axis} axis
 * @param {number} from
 * @param {number} until
 */
function placed(part, axis, from, until) {
  part.style.left = `${(from / axis.seconds) * 100}%`;
  part.style.right = `${100 - (until / axis.seconds) * 100}%`;
  return part;
}

/**
 * A node's name is a link to all that is about that node.
 * @param {Item} item
 * @param {Axis} axis
 */
function row(item, axis) {
  const stretches = (item.bar ?? []).map(({ kind, from, until, title }) => {
    const stretch = element("span", until === null ? `${kind} endless` : kind);
    stretch.title = title;
    return placed(stretch, axis, from, until ?? axis.seconds);
  });
  const name = element("a", "title", item.title);
  if (item.nodes?.includes(item.title)) name.href = `#${new URLSearchParams({ node: item.title })}`;
  const captions = (item.details ?? []).map((detail) => paragraph("", detail));
  return element("li", `row ${item.level}`, name, element("div", "", element("div", "track", ...stretches), ...captions));
}

/** @param {Axis} axis */
function scale(axis) {
  const keys = axis.legend.map(([kind, meaning]) => element("span", "", element("span", `key ${kind}`), meaning));
  const ticks = axis.ticks.map(([time, words]) => placed(element("span", "", words), axis, time, axis.seconds));
  return [element("p", "legend", ...keys), element("div", "row", element("span", ""), element("div", "ticks", ...ticks))];
}

/**
 * A list shows a part of its items at first, since laying out thousands takes seconds.
 * @param {List} list
 */
function section({ title, remarks, axis, items }) {
  const [count, shown, more] = [element("p", "faint"), element("ul", ""), element("button", "more")];
  count.role = "status";
  let [matching, most] = [items, FIRST_PAGE];

  /** @param {number} limit */
  function layOut(limit) {
    const chosen = new Set(matching.toSorted((a, b) => (b.rank ?? 0) - (a.rank ?? 0)).slice(0, limit));
    shown.replaceChildren();
    matching.filter((item) => chosen.has(item)).forEach((item, index, all) => {
      if (item.group && item.group !== all[index - 1]?.group) shown.append(element("li", "", element("h3", "", item.group)));
      shown.append(axis ? row(item, axis) : card(item));
    });

    const left = matching.length - chosen.size;
    const which = axis ? "the worst " : "";
    const sentences = [
      items.length === 0 ? "None." : "",
      matching.length < items.length ? `${matching.length || "None"} of ${items.length} match.` : "",
      left > 0 ? `Showing ${which}${chosen.size} of ${matching.length}.` : "",
    ];
    count.textContent = sentences.filter(Boolean).join(" ");
    more.hidden = left === 0;
    more.textContent = `Show ${Math.min(left, most * 3)} more`;
  }
  more.addEventListener("click", () => {
    const last = axis ? 0 : shown.childElementCount;
    layOut(most *= 4);
    const firstNew = /** @type {HTMLElement} */ (shown.children[last]);
    firstNew.tabIndex = -1;
    firstNew.focus();
  });
  addEventListener("beforeprint", () => layOut(Infinity));
  addEventListener("afterprint", () => layOut(most));

  const sentences = remarks.map((remark) => paragraph("faint", remark));
  const parts = axis ? [count, ...scale(axis), shown, more, ...sentences] : [...sentences, count, shown, more];
  return {
    element: element("section", "", element("h2", "", title), ...parts),
    /** @param {Filter} filter */
    show(filter) {
      matching = items.filter(filter);
      layOut(most = FIRST_PAGE);
    },
  };
}

/** @type {WeakMap<Item, string>} */
const searchable = new WeakMap();

/**
 * All that an item shows, and what it can be filtered by.
 * @param {Item} item
 */
function textOf(item) {
  let text = searchable.get(item);
  if (text === undefined) {
    const { level, title, group, details, help, diff } = item;
    const shown = [level, title, group, facts(item), details, help && `Help: ${help}`, diff];
    text = plain([...shown, item.environment, item.owners, item.nodes].flat().join("\n"));
    searchable.set(item, text);
  }
  return text;
}

/** @param {string} text */
function plain(text) {
  return text.replaceAll("`", "").toLowerCase();
}

/** @param {URLSearchParams} chosen */
function filterOf(chosen) {
  const words = plain(chosen.get("search") ?? "").split(/\s+/).filter(Boolean);
  const fields = FIELDS.filter(([name]) => chosen.get(name));
  /** @type {Filter} */
  const filter = (item) =>
    fields.every(([name, valuesOf]) => valuesOf(item).includes(chosen.get(name) ?? "")) &&
    words.every((word) => textOf(item).includes(word));
  return filter;
}

/** The controls only write the address, and are set from it. So a reload, the back button and a link all agree. */
function filters() {
  const [search, clear, printed] = [element("input", ""), element("a", "", "Clear filters"), element("p", "printed")];
  [search.type, search.name, clear.href] = ["search", "search", "#"];
  const selects = FIELDS.map(([name, valuesOf]) => {
    const values = [...new Set(allItems.flatMap(valuesOf))];
    if (name === "severity") values.sort((a, b) => SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b));
    else values.sort();
    const select = element("select", "");
    select.name = name;
    return { select, values, label: element("label", "", name, select) };
  });
  const form = element("form", "", element("label", "", "search", search), ...selects.map(({ label }) => label), clear);
  [form.ariaLabel, form.autocomplete, form.hidden] = ["Filters", "off", allItems.length === 0];

  function address() {
    const set = [search, ...selects.map(({ select }) => select)].filter((control) => control.value);
    return `#${new URLSearchParams(set.map((control) => [control.name, control.value]))}`;
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", () => location.hash = address());
  search.addEventListener("input", () => {
    // One step back undoes a whole search, and not its last letter.
    if (search.value && chosenNow().has("search")) location.replace(address());
    else location.hash = address();
  });

  return {
    elements: [form, printed],
    /** @param {URLSearchParams} chosen */
    show(chosen) {
      if (search.value !== (chosen.get("search") ?? "")) search.value = chosen.get("search") ?? "";
      for (const { select, values, label } of selects) {
        // An address from another report may name a value that this one lacks.
        const value = chosen.get(select.name) ?? "";
        if (select.length === 0) ["", ...values].forEach((it) => select.add(new Option(it || "All", it)));
        if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
        select.value = value;
        label.hidden = values.length < 2 && !value;
      }
      const set = [...new URLSearchParams(address().slice(1))];
      clear.hidden = set.length === 0;
      printed.textContent = set.length ? `Filtered by ${set.map(([name, value]) => `${name} “${value}”`).join(", ")}.` : "";
    },
  };
}

function chosenNow() {
  return new URLSearchParams(location.hash.slice(1));
}

const [controls, sections] = [filters(), lists.map(section)];

function showAddress() {
  const chosen = chosenNow();
  controls.show(chosen);
  const filter = filterOf(chosen);
  for (const each of sections) each.show(filter);
}
showAddress();
addEventListener("hashchange", showAddress);
document.querySelector("main")?.append(...controls.elements, ...sections.map((each) => each.element));
