// The hunks of one text file, with the context between them, their ticks and their comments.
import { get } from "./api.js";
import { linesIn } from "./comments.js";
import { button, checkbox, fill, h } from "./dom.js";
import { complain } from "./messages.js";
import { hollow, lineHeight, watch } from "./nearby.js";
import { linesOf, tableOf } from "./rows.js";
import { count, visible } from "./text.js";

const expandBy = 20;
const maxExpanded = 1000;
const chunkLines = 80;

/** The lines between two hunks, by their numbers in the new version. */
class Gap {
  /** @param {number} first @param {number} last @param {number} toOld what to add for the old version's number */
  constructor(first, last, toOld) {
    this.first = first;
    this.last = last;
    this.toOld = toOld;
    /** Those that are shown, at its top and at its bottom. @type {{top: Row[], bottom: Row[]}} */
    this.shown = { top: [], bottom: [] };
  }

  get hidden() {
    return this.last - this.first + 1 - this.shown.top.length - this.shown.bottom.length;
  }

  /** @param {"top" | "bottom"} end @param {number} lines @param {(first: number, last: number) => Promise<Row[]>} fetchLines */
  async expand(end, lines, fetchLines) {
    const hidden = this.hidden;
    const taken = Math.min(lines, hidden);
    const first = this.first + this.shown.top.length + (end === "top" ? 0 : hidden - taken);
    const rows = (await fetchLines(first, first + taken - 1)).map((row) => ({ ...row, old: (row.new ?? 0) + this.toOld }));
    if (hidden === this.hidden) { // or else another click came first
      this.shown[end] = end === "top" ? [...this.shown.top, ...rows] : [...rows, ...this.shown.bottom];
    }
  }
}

/** Returns the gap before each hunk, and the one after the last. @param {Hunks} loaded */
function gapsOf(loaded) {
  let [newEnd, oldEnd] = [0, 0];
  const gaps = loaded.hunks.map((hunk) => {
    const gap = new Gap(newEnd + 1, hunk.new_before, oldEnd - newEnd);
    [newEnd, oldEnd] = [hunk.new_before + hunk.new_lines, hunk.old_before + hunk.old_lines];
    return gap;
  });
  return [...gaps, new Gap(newEnd + 1, loaded.lines, oldEnd - newEnd)];
}

export class HunksView {
  /** @param {import("./reading.js").Reading} reading @param {number} index of the file @param {Hunks} loaded */
  constructor(reading, index, loaded) {
    this.reading = reading;
    this.index = index;
    this.file = reading.sheet.files[index];
    this.hunks = loaded.hunks;
    this.gaps = gapsOf(loaded);
    this.element = h("div", { click: (/** @type {MouseEvent} */ event) => this.clickNumber(event) });
    /** The comment that a shift-click extends. @type {string | undefined} */
    this.latest = undefined;
    /** @type {Map<string, {element: HTMLElement, box: HTMLInputElement}>} */
    this.tickable = new Map();
    /** @type {{lines: (Row | undefined)[][], draw: () => void}[]} */
    this.chunks = [];
    this.draw();
  }

  /** Returns all rows that are shown, in order. */
  get rows() {
    return this.gaps.flatMap((gap, i) => [...gap.shown.top, ...gap.shown.bottom, ...(this.hunks[i]?.rows ?? [])]);
  }

  get comments() {
    return this.reading.comments?.all.filter((comment) => comment.name === this.file.name) ?? [];
  }

  draw() {
    const focused = this.element.querySelector("textarea:focus");
    this.tickable.clear();
    this.chunks = [];
    const rows = this.rows;
    const unplaced = this.comments.filter((comment) => !rows.some((row) => row[comment.side] === comment.last));
    fill(
      this.element,
      this.gaps.map((gap, i) => [this.drawRows(gap.shown.top), this.expander(gap, i), this.drawRows(gap.shown.bottom), this.hunks[i] && this.drawHunk(this.hunks[i])]),
      unplaced.length > 0 && h("div", { class: "below" }, unplaced.map((comment) => this.reading.comments?.editor(comment))),
    );
    this.showTicks();
    if (focused instanceof HTMLElement) {
      focused.focus({ preventScroll: true });
    }
  }

  /** @returns {import("./rows.js").Notes} */
  notes() {
    const spots = this.reading.unprovenIn(this.file);
    const comments = this.comments;
    const lastOf = (/** @type {Spot} */ spot) => spot.end_line ?? spot.line;
    return {
      unproven: (line) => spots.filter((spot) => spot.line <= line && line <= lastOf(spot)).map((spot) => spot.why),
      below: (row) => [
        ...spots.filter((spot) => lastOf(spot) === row.new).map((spot) => h("p", { class: "unproven-why" }, h("strong", {}, "Unproven: "), visible(spot.why))),
        ...comments.filter((comment) => row[comment.side] === comment.last).map((comment) => this.reading.comments?.editor(comment)),
      ],
    };
  }

  /** @param {Row[]} rows */
  drawRows(rows) {
    const hasTwoSides = this.file.old_bytes > 0 && this.file.new_bytes > 0;
    const lines = linesOf(rows, this.reading.isSplit && hasTwoSides);
    const elements = [];
    for (let at = 0; at < lines.length; at += chunkLines) {
      elements.push(this.drawChunk(lines.slice(at, at + chunkLines)));
    }
    return elements;
  }

  /** @param {(Row | undefined)[][]} lines */
  drawChunk(lines) {
    const element = h("div");
    const draw = () => {
      element.style.height = "";
      fill(element, tableOf(lines, this.notes()));
    };
    this.chunks.push({ lines, draw });
    const hasComment = this.comments.some((comment) => lines.flat().some((row) => row?.[comment.side] === comment.last));
    if (!this.reading.isLarge || this.chunks.length === 1 || hasComment) {
      draw();
      return element;
    }
    element.style.height = `${lines.length * lineHeight}px`;
    watch(element, (isNear) => (isNear ? element.hasChildNodes() || draw() : hollow(element)));
    return element;
  }

  /** @param {Gap} gap @param {number} i */
  expander(gap, i) {
    if (gap.hidden <= 0) {
      return undefined;
    }
    /** @param {string} label @param {"top" | "bottom"} end @param {number} lines */
    const more = (label, end, lines) => button(label, () => this.expand(gap, end, lines), { class: "quiet" });
    const isLong = gap.hidden > expandBy;
    return h(
      "div",
      { class: "expander" },
      isLong && i > 0 && more(`↓ ${expandBy} more`, "top", expandBy),
      isLong && i < this.hunks.length && more(`↑ ${expandBy} more`, "bottom", expandBy),
      gap.hidden <= maxExpanded ? more(`Show ${count(gap.hidden, "unchanged line")}`, "top", gap.hidden) : count(gap.hidden, "unchanged line"),
    );
  }

  /** @param {Gap} gap @param {"top" | "bottom"} end @param {number} lines */
  async expand(gap, end, lines) {
    try {
      await gap.expand(end, lines, (first, last) => get(this.reading.path(this.index, "lines", { first: String(first), last: String(last) })));
      this.draw();
    } catch (error) {
      complain(error);
    }
  }

  /** @param {Hunk} hunk */
  drawHunk(hunk) {
    const { ticks, comments } = this.reading;
    const side = hunk.new_lines ? "new" : "old";
    const [first, last] = [hunk[`${side}_before`] + 1, hunk[`${side}_before`] + hunk[`${side}_lines`]];
    const lines = linesIn({ side, first, last });
    const title = lines.charAt(0).toUpperCase() + lines.slice(1);
    const canBeTicked = ticks && this.file.parts?.includes(hunk.key);
    const box = checkbox((isOn) => ticks?.setPart(this.file, hunk.key, isOn));
    const comment = comments && button("Comment", () => this.commentOnHunk(hunk), { class: "quiet", "aria-label": `Comment on ${lines}` });
    const head = h("div", { class: "hunk-head", tabindex: "-1" }, canBeTicked ? h("label", {}, box, title) : h("span", {}, title), comment);
    const element = h("div", { class: "hunk" }, head, this.drawRows(hunk.rows));
    if (canBeTicked) {
      this.tickable.set(hunk.key, { element, box });
    }
    return element;
  }

  showTicks() {
    const ticked = this.reading.ticks?.of(this.file) ?? [];
    for (const [key, { element, box }] of this.tickable) {
      box.checked = ticked.includes(key);
      element.classList.toggle("unticked", !box.checked);
    }
  }

  /** @param {Hunk} hunk */
  commentOnHunk(hunk) {
    const side = hunk.rows.some((row) => !row.old) ? "new" : "old";
    const changed = hunk.rows.flatMap((row) => (row[side] && !(row.old && row.new) ? [row[side]] : []));
    this.comment(side, changed[0], changed[changed.length - 1]);
  }

  /** @param {MouseEvent} event */
  clickNumber(event) {
    const cell = event.target instanceof HTMLElement ? event.target.dataset : {};
    const clicked = this.rows.find((row) => cell.line && row[/** @type {Side} */ (cell.side)] === Number(cell.line));
    if (!clicked) {
      return;
    }
    const side = clicked.new ? "new" : "old";
    const line = clicked[side] ?? 0;
    const extended = event.shiftKey ? this.comments.find((comment) => comment.id === this.latest && comment.side === side) : undefined;
    this.comment(side, Math.min(line, extended?.first ?? line), Math.max(line, extended?.last ?? line), extended);
  }

  /** Opens the comment on just those lines, or a new one. @param {Side} side @param {number} first @param {number} last @param {Remark} [extended] */
  comment(side, first, last, extended) {
    const rows = this.rows.filter((row) => first <= (row[side] ?? 0) && (row[side] ?? 0) <= last);
    const same = this.comments.find((comment) => comment.side === side && comment.first === first && comment.last === last);
    const comment = this.reading.comments?.add(this.file.name, side, rows, extended ?? same);
    if (!comment) {
      return;
    }
    this.latest = comment.id;
    document.getElementById(`comment-${comment.id}`)?.remove();
    this.chunks.find((chunk) => chunk.lines.flat().some((row) => row?.[side] === last))?.draw();
    document.getElementById(`comment-${comment.id}`)?.querySelector("textarea")?.focus();
  }
}
