// Comments on lines, and the prompt that is made of them.
import { button, h } from "./dom.js";

/** @param {Pick<Remark, "side" | "first" | "last">} comment */
export function linesIn(comment) {
  const lines = comment.first === comment.last ? `line ${comment.first}` : `lines ${comment.first}-${comment.last}`;
  return comment.side === "old" ? `removed ${lines}` : lines;
}

const maxQuotedLines = 12;

export class Comments {
  /** @param {import("./draft.js").Draft} draft @param {() => void} changed */
  constructor(draft, changed = () => {}) {
    this.draft = draft;
    this.changed = changed;
    /** Each is made once, so that a redraw keeps its caret. @type {Map<string, {element: HTMLElement, show: (comment: Remark) => void}>} */
    this.editors = new Map();
  }

  /** @returns {Remark[]} by file and line */
  get all() {
    const all = this.draft.all("comment:").map((saved) => JSON.parse(saved));
    return all.sort((a, b) => a.name.localeCompare(b.name) || a.first - b.first);
  }

  get written() {
    return this.all.filter((comment) => comment.text.trim());
  }

  /** What the person says of the change as a whole. */
  get note() {
    return this.draft.get("note");
  }

  set note(text) {
    this.draft.set({ note: text });
    this.changed();
  }

  /** @param {string} name @param {Side} side @param {Row[]} rows of that side, in order @param {Remark} [replaced] one whose text stays */
  add(name, side, rows, replaced) {
    const lines = rows.slice(0, maxQuotedLines).map((row) => row.spans.map((span) => span.t).join("").slice(0, 300));
    const quote = [...lines, ...(rows.length > lines.length ? ["…"] : [])].join("\n");
    const id = replaced?.id ?? crypto.randomUUID();
    const comment = { id, name, side, first: rows[0][side] ?? 0, last: rows.at(-1)?.[side] ?? 0, quote, text: replaced?.text ?? "" };
    this.save(comment);
    return comment;
  }

  /** @param {Remark} comment */
  save(comment) {
    this.draft.set({ [`comment:${comment.id}`]: JSON.stringify(comment) });
    this.changed();
  }

  /** @param {Remark} comment */
  remove(comment) {
    this.draft.set({ [`comment:${comment.id}`]: "" });
    document.getElementById(`comment-${comment.id}`)?.remove();
    this.changed();
  }

  /** Drops those that a prompt holds, and none that was written or edited since. @param {string} prompt */
  dropThoseIn(prompt) {
    for (const comment of this.written.filter((one) => prompt.includes(promptFor(one)))) {
      this.remove(comment);
    }
    if (prompt.includes(this.note.trim())) {
      this.note = "";
    }
  }

  /** Returns "" if there is nothing to say. */
  prompt() {
    const parts = [this.note.trim(), ...this.written.map(promptFor)].filter(Boolean);
    return parts.join("\n\n");
  }

  /** An editor that saves each keystroke. @param {Remark} comment */
  editor(comment) {
    const editor = this.editors.get(comment.id) ?? this.newEditor(comment);
    this.editors.set(comment.id, editor);
    editor.show(comment);
    return editor.element;
  }

  /** @param {Remark} comment */
  newEditor(comment) {
    const label = h("span", { class: "grow muted" });
    const area = h("textarea", { rows: "2", placeholder: "What should be different here?" });
    area.addEventListener("input", () => this.save({ ...comment, text: area.value }));
    const remove = button("Delete", () => this.remove(comment), { class: "quiet" });
    const element = h("div", { class: "comment", id: `comment-${comment.id}` }, h("div", { class: "line" }, label, remove), area);
    /** @param {Remark} now */
    const show = (now) => {
      comment = now;
      label.textContent = area.ariaLabel = `Comment on ${linesIn(now)}`;
      if (area.value !== now.text) {
        area.value = now.text;
      }
    };
    return { element, show };
  }
}

/** @param {Remark} comment */
function promptFor(comment) {
  const quote = comment.quote.split("\n").map((line) => `> ${line}`);
  return [`${comment.name}, ${linesIn(comment)}:`, ...quote, comment.text.trim()].join("\n");
}
