// What the local models have done, by day and model.
import { get } from "./api.js";
import { h } from "./dom.js";
import { bars, shares } from "./plot.js";
import { number, visible } from "./text.js";

const spans = [7, 30, 90];
const colours = 6;

/** Returns the last so many local dates, oldest first. @param {number} n */
function lastDays(n) {
  const today = new Date();
  return Array.from({ length: n }, (_, i) => new Date(Date.UTC(today.getFullYear(), today.getMonth(), today.getDate() + i + 1 - n)).toISOString().slice(0, 10));
}

/** @param {number} share */
function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {Day[]} days */
function totals(days) {
  const sum = (/** @type {"tasks" | "checked" | "passed" | "tokens_saved"} */ field) => days.reduce((total, day) => total + day[field], 0);
  const rate = sum("checked") ? `${percent(sum("passed") / sum("checked"))} of ${number(sum("checked"))}` : "–";
  return [number(sum("tasks")), rate, number(sum("tokens_saved"))];
}

const measures = ["Tasks", "Pass rate", "Net tokens saved"];

/** @param {string} model */
function nameOf(model) {
  return model || "no model";
}

/** @param {string} first @param {[Child, Day[]][]} groups */
function table(first, groups) {
  const head = h("tr", {}, [first, ...measures].map((title) => h("th", { scope: "col" }, title)));
  const rows = groups.map(([label, days]) => h("tr", {}, h("th", { scope: "row" }, label), totals(days).map((value) => h("td", {}, value))));
  return h("table", { class: "numbers" }, h("thead", {}, head), h("tbody", {}, rows));
}

/** @param {Day[]} used @param {number} span */
function report(used, span) {
  const days = [...new Set([...lastDays(span), ...used.map((one) => one.day)])].sort();
  const models = [...new Set(used.map((one) => one.model))].sort().reverse();
  const colourOf = (/** @type {string} */ model) => (model ? `series-${models.indexOf(model) % colours}` : "series-none");
  /** @param {(day: Day) => number | undefined} measure */
  const series = (measure) =>
    models.map((model) => {
      const own = days.map((day) => used.find((one) => one.day === day && one.model === model));
      return { name: nameOf(model), colour: colourOf(model), values: own.map((one) => one && measure(one)) };
    });
  const label = (/** @type {string} */ model) => [h("span", { class: `swatch ${colourOf(model)}` }), visible(nameOf(model))];
  const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
  return [
    h("dl", { class: "totals" }, totals(used).map((value, i) => h("div", {}, h("dt", {}, measures[i]), h("dd", {}, value)))),
    h("p", { class: "legend" }, models.map((model) => h("span", {}, label(model)))),
    bars({ title: measures[0], days, series: series((day) => day.tasks), format: number }),
    shares({ title: measures[1], days, series: series((day) => (day.checked ? day.passed / day.checked : undefined)), format: percent }),
    bars({ title: measures[2], days, series: series((day) => day.tokens_saved), format: compact }),
    table("Model", models.map((model) => [label(model), used.filter((one) => one.model === model)])),
    h("details", {}, h("summary", {}, "The numbers of each day"), table("Day", used.map((one) => [[one.day, " ", label(one.model)], [one]]))),
  ];
}

const method =
  "A task is one run of the local agent, and the pass rate counts those that had a check. " +
  "Tokens saved is an estimate, at 4 bytes a token: what was read in your coding agent's place, less all that it was sent. " +
  "“No model” is what it was sent besides, such as diffs. The figures cover every project.";

/** @param {string} _ @param {URLSearchParams} query @returns {Promise<View>} */
export async function usageView(_, query) {
  const span = spans.find((days) => String(days) === query.get("days")) ?? 30;
  /** @type {Day[]} */
  const used = await get(`/usage?days=${span}`);
  const links = spans.map((days) => h("a", { href: `/usage?days=${days}`, "aria-current": days === span && "true" }, `${days} days`));
  const element = h(
    "div",
    { class: "column" },
    h("div", { class: "line" }, h("h1", { class: "grow" }, "Usage"), h("nav", { class: "segments", "aria-label": "Period" }, links)),
    used.length ? report(used, span) : h("section", { class: "empty" }, h("h2", {}, "Nothing yet"), h("p", {}, `No model has worked in the last ${span} days.`)),
    h("p", { class: "muted" }, method),
  );
  return { title: "Usage", element };
}
