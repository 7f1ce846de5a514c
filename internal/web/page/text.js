// Words numbers and times, and shows what a text would hide.
import { badge, h, icon } from "./dom.js";

// The last range stands for bytes that are not UTF-8.
const unseen = /((?![\t\n ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u{10ff80}-\u{10ffff}])/u;
const rawBytes = 0x10ff00;

/** @param {string} character */
function nameOf(character) {
  const code = character.codePointAt(0) ?? 0;
  if (code >= rawBytes) {
    return `0x${(code - rawBytes).toString(16).toUpperCase()}`;
  }
  return character === "\r" ? "CR" : `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Returns a text with a label in place of each character that does not show, or that turns it around. @param {string} text @returns {Child} */
export function visible(text) {
  if (!unseen.test(text)) {
    return text;
  }
  return text.split(unseen).map((part, i) => (i % 2 ? h("span", { class: "unseen" }, nameOf(part)) : part));
}

/** Is `visible` for a name, in which a line break or a tab is odd too. @param {string} name @returns {Child} */
export function visibleName(name) {
  return name.split(/([\n\t])/).map((part, i) => (i % 2 ? h("span", { class: "unseen" }, nameOf(part)) : visible(part)));
}

/** @param {string} text */
export function hasUnseen(text) {
  return unseen.test(text) || /[\n\t]/.test(text);
}

/** A block of output that the keyboard can scroll. @param {string} text */
export function block(text) {
  return h("pre", { tabindex: "0" }, visible(text.replaceAll("\r\n", "\n")));
}

/** @param {number} n */
export function number(n) {
  return n.toLocaleString("en");
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} n */
export function bytes(n) {
  if (n < 1024) {
    return count(n, "byte");
  }
  return n < 1024 * 1024 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / 1024 / 1024).toFixed(1)} MiB`;
}

/** @param {Size} size */
export function diffstat(size) {
  return h("span", { class: "diffstat" }, h("span", { class: "plus" }, `+${number(size.added)}`), " ", h("span", { class: "minus" }, `−${number(size.removed)}`));
}

/** @param {number} at in Unix milliseconds */
function ago(at) {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) {
    return "just now";
  }
  if (minutes < 60) {
    return `${count(minutes, "minute")} ago`;
  }
  return minutes < 48 * 60 ? `${count(Math.floor(minutes / 60), "hour")} ago` : `${count(Math.floor(minutes / 1440), "day")} ago`;
}

/** @param {number} at in Unix milliseconds */
export function age(at) {
  const date = new Date(at);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, ago(at));
}

export function refreshAges() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = ago(Date.parse(time.dateTime));
  }
}

/** @param {string} id */
export function shortId(id) {
  return id.replace("commit_", "").slice(0, 8);
}

/** Makes a sentence of the server's words. @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

/** @param {Word} word */
export function verdictBadge(word) {
  return badge(word, [icon(word), word]);
}

/** Some facts on one line. @param {...Child} items */
export function facts(...items) {
  return h("div", { class: "facts" }, items.filter(Boolean).map((item) => h("span", {}, item)));
}
