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
    const label = `Comment on ${linesIn(comment)}`;
    const area = h("textarea", { rows: "2", "aria-label": label, placeholder: "What should be different here?" }, comment.text);
    area.addEventListener("input", () => this.save({ ...comment, text: area.value }));
    const remove = button("Delete", () => this.remove(comment), { class: "quiet" });
    return h("div", { class: "comment", id: `comment-${comment.id}` }, h("div", { class: "line" }, h("span", { class: "grow muted" }, label), remove), area);
  }
}

/** @param {Remark} comment */
function promptFor(comment) {
  const quote = comment.quote.split("\n").map((line) => `> ${line}`);
  return [`${comment.name}, ${linesIn(comment)}:`, ...quote, comment.text.trim()].join("\n");
}
