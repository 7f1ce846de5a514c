// The rows of a diff, unified or side by side.
import { h } from "./dom.js";
import { visible } from "./text.js";

/** @typedef {{unproven: (line: number) => string[], below: (row: Row) => Child[]}} Notes what is shown with a row */

/** @param {Row} row */
function kindOf(row) {
  if (row.old && row.new) {
    return "same";
  }
  return row.new ? "added" : "removed";
}

/** @param {Row | undefined} row @param {Side} side @param {Notes} notes */
function numberCell(row, side, notes) {
  const line = row?.[side];
  const isUnproven = side === "new" && line && notes.unproven(line).length > 0;
  const kind = row ? kindOf(row) : "absent";
  return h("td", { class: `number ${kind}${isUnproven ? " unproven" : ""}`, "data-side": line ? side : undefined, "data-line": line ? String(line) : undefined });
}

/** @param {Span} span */
function spanOf(span) {
  if (span.w) {
    return h("mark", { class: span.c }, visible(span.t));
  }
  return span.c ? h("span", { class: span.c }, visible(span.t)) : visible(span.t);
}

/** @param {Row | undefined} row */
function codeCell(row) {
  if (!row) {
    return h("td", { class: "code absent" });
  }
  return h("td", { class: `code ${kindOf(row)}` }, row.spans.map(spanOf), row.unended && h("span", { class: "unended" }, "no newline at the end"));
}

/** Puts the nth removed line of a run beside its nth added one. @param {Row[]} rows */
function paired(rows) {
  /** @type {(Row | undefined)[][]} */
  const pairs = [];
  let unpaired = 0; // the first pair that has no right side yet
  for (const row of rows) {
    if (!row.new) {
      pairs.push([row, undefined]);
    } else if (!row.old && unpaired < pairs.length) {
      pairs[unpaired++][1] = row;
    } else {
      pairs.push([row.old ? row : undefined, row]);
      unpaired = pairs.length;
    }
  }
  return pairs;
}

/** Returns what each line of the table shows: one row, or a left and a right. @param {Row[]} rows @param {boolean} isSplit */
export function linesOf(rows, isSplit) {
  return isSplit ? paired(rows) : rows.map((row) => [row]);
}

/** @param {(Row | undefined)[][]} lines @param {Notes} notes */
export function tableOf(lines, notes) {
  const isSplit = lines[0]?.length === 2;
  const body = h("tbody");
  for (const [left, right] of lines) {
    const cells = isSplit
      ? [numberCell(left, "old", notes), codeCell(left), numberCell(right, "new", notes), codeCell(right)]
      : [numberCell(left, "old", notes), numberCell(left, "new", notes), codeCell(left)];
    body.append(h("tr", {}, cells));
    const below = [...new Set([left, right])].flatMap((row) => (row ? notes.below(row) : []));
    if (below.length) {
      body.append(h("tr", {}, h("td", { class: "below", colspan: String(cells.length) }, below)));
    }
  }
  const columns = (isSplit ? ["narrow", "", "narrow", ""] : ["narrow", "narrow", ""]).map((width) => h("col", { class: width }));
  return h("table", { class: "diff" }, h("colgroup", {}, columns), body);
}
