// A sheet on the screen: its tree and its files, and the keys that move through them.
import { button, h } from "./dom.js";
import { settings } from "./draft.js";
import { FileCard } from "./file.js";
import { Ticks } from "./ticks.js";
import { Tree } from "./tree.js";

/** Up to so many lines, all is drawn, so that the browser's own search finds it. */
const maxDrawnLines = 4000;
const maxDrawnFiles = 100;
const narrow = matchMedia("(width <= 800px)");

/**
 * @typedef {object} Source
 * @property {string} id of a change or a commit
 * @property {string} [since] the change that it is compared with, in place of the project
 * @property {Sheet} sheet
 * @property {import("./draft.js").Draft} [draft] with none, it can only be read
 * @property {import("./comments.js").Comments} [comments]
 * @property {() => void} [changed] it is called when a tick, a mark or the filter changes
 */

export class Reading {
  /** @param {Source} source */
  constructor({ id, since, sheet, draft, comments, changed }) {
    this.id = id;
    this.since = since;
    this.sheet = sheet;
    this.draft = draft;
    this.comments = comments;
    this.changed = changed;
    this.ticks = draft && !since ? new Ticks(sheet.files, draft, () => this.showMarks()) : undefined;
    this.isShown = true;
    this.isLarge = sheet.files.length > maxDrawnFiles || sheet.files.reduce((lines, file) => lines + (file.too_large ? 0 : file.lines), 0) > maxDrawnLines;
    /** @type {Spot[]} */
    this.unproven = [];
    this.cards = sheet.files.map((_, i) => new FileCard(this, i));
    this.tree = new Tree(this);
    this.files = h("div", { class: "files" }, this.cards.map((card) => card.element));
    this.layouts = ["unified", "split"].map((layout) => button(layout === "split" ? "Split" : "Unified", () => this.setLayout(layout), { value: layout }));
    this.switcher = h("div", { class: "segments layouts", role: "group", "aria-label": "Layout" }, this.layouts);
    this.showLayout();
    narrow.onchange = () => this.redraw();
  }

  get isSplit() {
    return settings.get("layout") === "split" && !narrow.matches;
  }

  /** @param {string} layout */
  setLayout(layout) {
    settings.set({ layout });
    this.showLayout();
    this.redraw();
  }

  showLayout() {
    for (const choice of this.layouts) {
      choice.ariaPressed = String(choice.value === (settings.get("layout") || "unified"));
    }
  }

  redraw() {
    for (const card of this.cards) {
      card.hunks?.draw();
    }
  }

  /** Returns where the server has something of a file. @param {number} index @param {string} what @param {Record<string, string>} more */
  path(index, what, more = {}) {
    return `/sheets/${this.id}/${index}/${what}?${new URLSearchParams({ seen: this.sheet.identity, since: this.since ?? "", ...more })}`;
  }

  /** @param {SheetFile} file */
  addressOf(file) {
    return `${location.pathname}?${new URLSearchParams({ ...(this.since && { since: this.since }), file: file.name })}`;
  }

  /** Call it once the elements are in the document. */
  shown() {
    this.tree.draw();
    const named = this.cardNamed(new URLSearchParams(location.search).get("file") ?? "");
    if (named) {
      this.goTo(named);
    }
  }

  close() {
    this.isShown = false;
  }

  showMarks() {
    for (const card of this.cards) {
      card.showTicks();
    }
    this.tree.showMarks();
    this.changed?.();
  }

  /** @param {Spot[]} spots */
  setUnproven(spots) {
    if (JSON.stringify(spots) !== JSON.stringify(this.unproven)) {
      this.unproven = spots;
      this.redraw();
    }
  }

  /** @param {SheetFile} file */
  unprovenIn(file) {
    return this.unproven.filter((spot) => spot.path === file.path || spot.path === `${this.sheet.root}/${file.name}`);
  }

  /** Finds a file by a path that a check, a comment or an address gives. @param {string} path */
  cardNamed(path) {
    return this.cards.find((card) => card.file.name === path) ?? this.cards.find(({ file }) => path === file.path || path === `${this.sheet.root}/${file.name}`);
  }

  /** @param {FileCard} card */
  goTo(card) {
    history.replaceState(null, "", this.addressOf(card.file));
    card.element.hidden = false;
    card.build();
    card.element.scrollIntoView();
    card.element.focus({ preventScroll: true });
  }

  /** The file that has the focus if that is on the screen, or else the first one that is. */
  get current() {
    const toolbarBottom = 110;
    const onScreen = this.cards.filter((card) => {
      const box = card.element.getBoundingClientRect();
      return box.bottom > 0 && box.top < innerHeight;
    });
    return (
      onScreen.find((card) => card.element.contains(document.activeElement)) ??
      onScreen.find((card) => card.element.getBoundingClientRect().bottom > toolbarBottom) ??
      this.cards.find((card) => !card.element.hidden)
    );
  }

  /** @param {number} by */
  moveByFile(by) {
    const cards = this.cards.filter((card) => !card.element.hidden);
    const current = this.current;
    const next = current && cards[cards.indexOf(current) + by];
    if (next) {
      this.goTo(next);
    }
  }

  /** The heading of the hunk that has the focus, or else of the current file's first. */
  get hunk() {
    return document.activeElement?.closest(".hunk")?.firstElementChild ?? this.current?.element.querySelector(".hunk > .hunk-head");
  }

  /** @param {number} by */
  moveByHunk(by) {
    const heads = [...this.files.querySelectorAll(".hunk > .hunk-head")].filter((head) => head.checkVisibility());
    const at = heads.indexOf(/** @type {Element} */ (this.hunk));
    const next = heads[document.activeElement?.closest(".hunk") ? at + by : at];
    if (next instanceof HTMLElement) {
      next.scrollIntoView({ block: "center" });
      next.focus({ preventScroll: true });
    } else {
      this.moveByFile(by);
    }
  }

  get keys() {
    return {
      n: () => this.moveByFile(1),
      p: () => this.moveByFile(-1),
      j: () => this.moveByHunk(1),
      k: () => this.moveByHunk(-1),
      x: () => this.hunk?.querySelector("input")?.click(),
      c: () => this.hunk?.querySelector("button")?.click(),
      f: () => this.current?.tick.click(),
      o: () => this.current?.fold.click(),
      s: () => this.setLayout(settings.get("layout") === "split" ? "unified" : "split"),
      "/": () => this.tree.focusFilter(),
      v: () => {
        const card = this.current;
        card?.element.focus({ preventScroll: true });
        card?.setViewed(!card.isViewed);
        this.moveByFile(card?.isViewed ? 1 : 0);
      },
    };
  }
}
