// Draws values by day, for several series.
import { h, svg } from "./dom.js";

/** @typedef {{name: string, colour: string, values: (number | undefined)[]}} Series */
/** @typedef {{title: string, days: string[], series: Series[], format: (value: number) => string}} Plot */

const height = 150;
const margin = 8;

/** Returns the least of 2, 4, 6, 10, 20 and so on that is no less than n, so that its half is whole. @param {number} n */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return n > 0 ? ([1, 2, 4, 6, 10].map((step) => step * unit).find((step) => step >= Math.max(n, 2)) ?? n) : 0;
}

/** @param {Plot} plot @param {number} low @param {number} high @param {(y: (value: number) => number) => Child} marks */
function figure(plot, low, high, marks) {
  const y = (/** @type {number} */ value) => margin + (height * (high - value)) / (high - low);
  const ticks = low < 0 ? [...new Set([low, 0, high])] : [0, high / 2, high];
  const size = { height: String(height + 2 * margin) };
  const labels = ticks.map((tick) => svg("text", { x: "100%", y: String(y(tick) + 4) }, plot.format(tick)));
  const grid = ticks.map((tick) => svg("line", { class: "grid", x1: "0", x2: "100%", y1: String(y(tick)), y2: String(y(tick)) }));
  const dates = [0, Math.floor(plot.days.length / 2), plot.days.length - 1].map((i) => h("span", {}, plot.days[i]));
  return h(
    "figure",
    { class: "plot" },
    h("figcaption", {}, plot.title),
    svg("svg", { class: "axis", "aria-hidden": "true", ...size }, labels),
    svg("svg", { role: "img", "aria-label": `${plot.title}, by day and model. The table below has the numbers.`, width: "100%", ...size }, grid, marks(y)),
    h("div", { class: "dates" }, dates),
  );
}

/** @param {Plot} plot @param {Series} series @param {number} day */
function tip(plot, series, day) {
  return svg("title", {}, `${plot.days[day]}, ${series.name}: ${plot.format(series.values[day] ?? 0)}`);
}

/** Stacks each day's values, the negative ones downwards. @param {Plot} plot */
export function bars(plot) {
  const stacks = plot.days.map(() => ({ up: 0, down: 0 }));
  const pieces = plot.series.flatMap((series) =>
    series.values.flatMap((value, day) => {
      if (!value) {
        return [];
      }
      const way = value > 0 ? "up" : "down";
      stacks[day][way] += value;
      return [{ series, day, from: stacks[day][way] - value, to: stacks[day][way] }];
    }),
  );
  const most = roundUp(Math.max(...stacks.map((stack) => stack.up)));
  const least = roundUp(Math.max(...stacks.map((stack) => -stack.down)));
  const low = least && -Math.max(least, most / 5); // room for its label
  const slot = 100 / plot.days.length;
  return figure(plot, low, Math.max(most, least / 5, 2), (y) =>
    pieces.map(({ series, day, from, to }) => {
      const place = { x: `${(day + 0.15) * slot}%`, width: `${0.7 * slot}%`, y: String(Math.min(y(from), y(to))), height: String(Math.abs(y(from) - y(to))) };
      return svg("rect", { class: series.colour, ...place }, tip(plot, series, day));
    }),
  );
}

/** Joins the days on which a series has a share from 0 to 1. @param {Plot} plot */
export function shares(plot) {
  const x = (/** @type {number} */ day) => `${((day + 0.5) * 100) / plot.days.length}%`;
  return figure(plot, 0, 1, (y) =>
    plot.series.map((series) => {
      const points = series.values.flatMap((value, day) => (value === undefined ? [] : [{ day, x: x(day), y: String(y(value)) }]));
      const lines = points.slice(1).map((to, i) => svg("line", { class: series.colour, x1: points[i].x, y1: points[i].y, x2: to.x, y2: to.y }));
      return [lines, points.map((at) => svg("circle", { class: series.colour, cx: at.x, cy: at.y, r: "3.5" }, tip(plot, series, at.day)))];
    }),
  );
}
