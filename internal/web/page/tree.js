// The files of a change, by folder, with a filter.
import { fill, h, icon } from "./dom.js";
import { alarmsOf } from "./file.js";
import { number, visibleName } from "./text.js";

/** @typedef {import("./file.js").FileCard} FileCard */
/** @typedef {{folders: Map<string, Folder>, cards: FileCard[]}} Folder */

const letters = { create: "A", modify: "M", delete: "D", rename: "R" };
const kinds = { create: "added", modify: "modified", delete: "deleted", rename: "renamed" };

/** @param {FileCard[]} cards */
function foldersOf(cards) {
  /** @type {Folder} */
  const top = { folders: new Map(), cards: [] };
  for (const card of cards) {
    let folder = top;
    for (const name of card.file.name.split("/").slice(0, -1)) {
      const inner = folder.folders.get(name) ?? { folders: new Map(), cards: [] };
      folder.folders.set(name, inner);
      folder = inner;
    }
    folder.cards.push(card);
  }
  return top;
}

/** Returns a folder's files in the order of the tree. @param {Folder} folder @returns {FileCard[]} */
function flattened(folder) {
  return [...[...folder.folders.values()].flatMap(flattened), ...folder.cards];
}

export class Tree {
  /** @param {import("./reading.js").Reading} reading */
  constructor(reading) {
    this.reading = reading;
    /** @type {Map<FileCard, HTMLElement>} */
    this.links = new Map();
    this.filter = h("input", { type: "search", placeholder: "Filter files", "aria-label": "Filter files", input: () => this.draw() });
    this.progress = h("span", { class: "muted" });
    this.list = h("div", { class: "tree-list" });
    const summary = h("summary", {}, "Files ", this.progress);
    this.details = h("details", { open: matchMedia("(width > 800px)").matches }, summary, this.filter, this.list);
    this.element = h("nav", { class: "tree", "aria-label": "Files" }, this.details);
  }

  draw() {
    const wanted = this.filter.value.trim().toLowerCase();
    const top = foldersOf(this.reading.cards.filter((card) => `${card.file.name}\n${card.file.old_name ?? ""}`.toLowerCase().includes(wanted)));
    const matching = new Set(flattened(top));
    for (const card of this.reading.cards) {
      card.element.hidden = !matching.has(card);
    }
    this.links.clear();
    fill(this.list, matching.size ? this.drawFolder(top) : h("p", { class: "muted" }, "No file matches."));
    this.reading.showMarks();
  }

  /** @param {Folder} folder @returns {HTMLElement} */
  drawFolder(folder) {
    const entries = [...folder.folders].map(([name, inner]) => {
      while (inner.cards.length === 0 && inner.folders.size === 1) {
        const [[innerName, only]] = inner.folders;
        [name, inner] = [`${name}/${innerName}`, only];
      }
      const element = h("li", {}, h("details", { open: true }, h("summary", {}, visibleName(name)), this.drawFolder(inner)));
      return { first: Math.min(...flattened(inner).map((card) => card.index)), element };
    });
    entries.push(...folder.cards.map((card) => ({ first: card.index, element: this.drawFile(card) })));
    return h("ul", {}, entries.sort((a, b) => a.first - b.first).map((entry) => entry.element));
  }

  /** @param {FileCard} card */
  drawFile(card) {
    const { file } = card;
    const alarms = alarmsOf(file).map((alarm) => alarm.label).join(", ");
    const link = h(
      "a",
      { href: this.reading.addressOf(file), title: file.name, class: file.kind, "data-letter": letters[file.kind], "aria-description": kinds[file.kind] },
      h("span", { class: "grow" }, visibleName(file.name.slice(file.name.lastIndexOf("/") + 1))),
      alarms && h("span", { class: "flag", role: "img", "aria-label": alarms, title: alarms }, icon("warning")),
    );
    link.addEventListener("click", (event) => {
      if (!event.ctrlKey && !event.metaKey) {
        event.preventDefault();
        this.reading.goTo(card);
      }
    });
    this.links.set(card, link);
    return h("li", {}, link);
  }

  showMarks() {
    const { cards, ticks, draft } = this.reading;
    for (const [card, link] of this.links) {
      link.classList.toggle("viewed", card.isViewed);
      link.classList.toggle("unticked", ticks?.of(card.file).length === 0);
    }
    this.progress.textContent = draft ? `${number(cards.filter((card) => card.isViewed).length)} of ${number(cards.length)} viewed` : "";
  }

  focusFilter() {
    this.details.open = true;
    this.filter.focus();
  }
}
