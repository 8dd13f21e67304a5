"use strict";

/**
 * @typedef {{name: string, time_ms: ?number, speedup: ?number}} Baseline
 * @typedef {{arch: string, gflops: number, gb_per_s: ?number}} Peak
 * @typedef {{kind: string, sizes: string, lines: string, timeMs: ?number}} Kernel
 * @typedef {{run: number, problem: string, params: Record<string, string>, shown: string[],
 *   status: string, note: string, suspect: boolean, cached: boolean, winner: boolean,
 *   flops: number, bytes: number, timeMs: ?number, estimateMs: ?number, peak: ?Peak,
 *   spillBytes: ?number, baselines: Baseline[], kernels: Kernel[]}} Point
 * @typedef {{name: string, device: ?string, simulated: boolean, axes: string[], summary: string}} Run
 * @typedef {{gflops: number, measured: boolean}} Speed
 * @typedef {{title: string, value: (point: Point) => string | number | null, style?: string}} Column
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{runs: Run[], points: Point[]}} */
const { runs, points } = JSON.parse(byId("data").textContent || "");

/**
 * Adds an element. Text is never parsed as markup.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** @param {number} value */
const rounded = (value) => String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));

/** @type {(values: string[]) => string[]} */
const distinct = (values) => [...new Set(values)];

/** @type {(x: string, y: string) => number} */
const naturally = (x, y) => x.localeCompare(y, "en", { numeric: true });

/** @param {Point} point */
const problemOf = (point) => (runs.length > 1 ? `${runs[point.run].name}: ` : "") + point.problem;

/** @param {Point} point */
const labelOf = (point) =>
  [problemOf(point), ...point.shown.map((name) => `${name}=${point.params[name]}`)].join(" ");

/**
 * The measurement where there is one, else the estimate. A point that failed has neither.
 * @param {Point} point
 * @returns {?Speed}
 */
function speedOf(point) {
  const ms = point.timeMs || point.estimateMs;
  if (!ms || point.suspect || !["ok", "skipped"].includes(point.status)) return null;
  return { gflops: point.flops / ms / 1e6, measured: point.timeMs !== null };
}

/** @param {Speed} speed */
const speedText = (speed) => (speed.measured ? "" : "≈ ") + rounded(speed.gflops);

/** Those that the user named first, then any other that varies. */
const parameters = distinct([
  ...points.flatMap((point) => point.shown),
  ...distinct(points.flatMap((point) => Object.keys(point.params))).filter(
    (name) => distinct(points.map((point) => point.params[name])).length > 1),
]);

function drawRuns() {
  for (const run of runs) {
    const device = run.device === null ? "a plan, with no device" : run.device;
    const caveat = run.simulated ? " (simulated, not timed)" : "";
    add(byId("runs"), "li", {}, `${run.name}: ${device}${caveat}; ${run.summary}`);
  }
}

/** @returns {Column[]} */
function columnsOfTable() {
  const baselines = distinct(points.flatMap((point) => point.baselines.map((each) => each.name)));
  /** @param {Point} point */
  const status = (point) => [point.status, point.winner && "winner", point.suspect && "suspect",
    point.cached && "cached"].filter(Boolean).join(", ");
  return [
    { title: "problem", value: problemOf },
    ...parameters.map((name) => /** @type {Column} */ (
      { title: name, value: (point) => point.params[name] || null })),
    { title: "status", value: status },
    { title: "time (ms)", value: (point) => point.timeMs, style: "number measured" },
    { title: "GFLOPS", value: (point) => point.timeMs && point.flops / point.timeMs / 1e6,
      style: "number measured" },
    { title: "estimate (ms)", value: (point) => point.estimateMs, style: "number estimate" },
    { title: "spilled bytes", value: (point) => point.spillBytes, style: "number" },
    ...baselines.map((name) => /** @type {Column} */ ({
      title: `speed-up on ${name}`,
      value: (point) => (point.baselines.find((each) => each.name === name) || { speedup: null }).speedup,
      style: "number measured",
    })),
    { title: "note", value: (point) => point.note, style: "note" },
  ];
}

/**
 * @param {Element} row
 * @param {Column} column
 * @param {Point} point
 */
function addCell(row, column, point) {
  const value = column.value(point);
  const style = column.style || "";
  const mark = style.includes("estimate") ? "≈ " : "";
  add(row, "td", { class: style }, typeof value === "number" ? mark + rounded(value) : value || "");
}

function drawTable() {
  const columns = columnsOfTable();
  const head = add(add(byId("points"), "thead"), "tr");
  const body = add(byId("points"), "tbody");
  const rows = points.map((point) => {
    const failed = !["ok", "skipped"].includes(point.status);
    const row = add(body, "tr", { class: point.winner ? "winner" : failed ? "failed" : "" });
    columns.forEach((column) => addCell(row, column, point));
    return { point, row };
  });
  for (const column of columns) {
    const header = add(head, "th");
    add(header, "button", {}, column.title);
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of head.children) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((first, second) => {
        const x = column.value(first.point), y = column.value(second.point);
        if (x === null || y === null) return Number(x === null) - Number(y === null); // blanks last
        return sign * (typeof x === "number" ? x - Number(y) : naturally(x, String(y)));
      });
      rows.forEach(({ row }) => body.appendChild(row));
    });
  }
}

/** A table for each problem of several kernels, of its fastest point. */
function drawKernels() {
  const programs = points.filter((point) => point.status === "ok" && point.kernels.length > 1);
  programs.sort((x, y) => Number(y.winner) - Number(x.winner) || Number(x.timeMs) - Number(y.timeMs));
  if (!programs.length) add(byId("kernels"), "p", {}, "No point has more than one kernel.");
  for (const problem of distinct(programs.map(problemOf))) {
    const { kernels } = programs.filter((point) => problemOf(point) === problem)[0];
    const total = kernels.reduce((sum, kernel) => sum + Number(kernel.timeMs), 0);
    const table = add(byId("kernels"), "table");
    add(table, "caption", {}, `${problem}: ${total ? "each kernel is timed by itself" : "not timed"}.`);
    const head = add(table, "tr");
    for (const title of ["kernel", "kind", "sizes", "ms", "share", "", "lines"]) add(head, "th", {}, title);
    kernels.forEach(({ kind, sizes, lines, timeMs }, number) => {
      const row = add(table, "tr");
      for (const text of [String(number), kind, sizes]) add(row, "td", {}, text);
      const share = timeMs ? timeMs / total : 0;
      add(row, "td", { class: "number measured" }, timeMs ? rounded(timeMs) : "–");
      add(row, "td", { class: "number" }, timeMs ? `${Math.round(100 * share)}%` : "–");
      add(add(row, "td"), "div", { class: "bar", style: `width: ${share * 24}rem` });
      add(row, "td", {}, lines);
    });
  }
}

/** Each problem's fastest point, against each of its baselines. */
function drawSpeedups() {
  const timed = points.filter((point) => point.timeMs && !point.suspect && point.baselines.length);
  timed.sort((x, y) => Number(y.winner) - Number(x.winner) || Number(x.timeMs) - Number(y.timeMs));
  if (!timed.length) {
    add(byId("speedups"), "p", {}, "No baseline was timed.");
    return;
  }
  const table = add(byId("speedups"), "table");
  add(table, "caption", {}, "The baseline's time over ours: above 1, ours is faster.");
  for (const problem of distinct(points.map(problemOf))) {
    const best = timed.find((point) => problemOf(point) === problem);
    for (const { name, speedup } of best ? best.baselines : []) {
      if (!speedup) continue;
      const row = add(table, "tr");
      add(row, "td", {}, problem);
      add(row, "td", {}, name);
      add(row, "td", { class: "number measured" }, `${speedup.toFixed(2)}×`);
      add(add(row, "td"), "div",
        { class: speedup < 1 ? "bar behind" : "bar", style: `width: ${Math.min(speedup, 3) * 8}rem` });
    }
  }
}

/**
 * A logarithmic axis over whole powers of ten.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(values.reduce((x, y) => Math.min(x, y))) - 0.01);
  const high = Math.ceil(Math.log10(values.reduce((x, y) => Math.max(x, y))) + 0.01);
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    /** @param {number} value */
    at: (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

function drawRoofline() {
  const dots = points.flatMap((point) => {
    const speed = speedOf(point);
    return speed && point.flops > 0 ? [{ point, speed, intensity: point.flops / point.bytes }] : [];
  });
  if (!dots.length) {
    add(byId("roofline"), "p", {}, "No point has a time or an estimate.");
    return;
  }
  /** @type {Map<string, Peak>} */
  const roofs = new Map();
  for (const { point: { peak } } of dots) if (peak) roofs.set(`${peak.arch} ${peak.gflops}`, peak);
  // A measured peak differs a little from run to run, so only the highest of such neighbours is drawn.
  const peaks = [...roofs.values()].filter((peak, _, all) => !all.some(
    (other) => other.arch === peak.arch && other.gflops > peak.gflops && other.gflops < 1.25 * peak.gflops));
  const ridges = peaks.flatMap((peak) => (peak.gb_per_s ? [peak.gflops / peak.gb_per_s] : []));
  const [left, right, top, bottom] = [70, 560, 15, 300];
  const x = logAxis([...dots.map((dot) => dot.intensity), ...ridges, ...ridges.map((at) => at / 10)], left, right);
  const y = logAxis([...dots.map((dot) => dot.speed.gflops), ...peaks.map((peak) => peak.gflops)], bottom, top);

  const svg = add(byId("roofline"), "svg", { width: 585, height: 345, role: "img", "aria-label": "Roofline" });
  for (const tick of x.ticks) {
    add(svg, "line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom });
    add(svg, "text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, rounded(tick));
  }
  for (const tick of y.ticks) {
    add(svg, "line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) });
    add(svg, "text", { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, rounded(tick));
  }
  add(svg, "text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, "flops per byte");
  add(svg, "text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, "GFLOPS");
  for (const { arch, gflops, gb_per_s: rate } of peaks) {
    const start = Math.max(x.ticks[0], rate ? y.ticks[0] / rate : 0);
    const slope = rate ? `${x.at(start)},${y.at(start * rate)} ${x.at(gflops / rate)}` : left;
    add(svg, "polyline", { class: "roof", points: `${slope},${y.at(gflops)} ${right},${y.at(gflops)}` });
    add(svg, "text", { x: right, y: y.at(gflops) - 5, "text-anchor": "end" }, `peak of ${arch}: ${rounded(gflops)}`);
  }
  for (const { point, speed, intensity } of dots) {
    const dot = add(svg, "circle",
      { class: speed.measured ? "measured" : "estimate", cx: x.at(intensity), cy: y.at(speed.gflops), r: 4 });
    add(dot, "title", {}, `${labelOf(point)}: ${speedText(speed)} GFLOPS`);
  }
}

/** @param {string} id */
const chosen = (id) => /** @type {HTMLSelectElement} */ (byId(id)).value;

function drawHeatMap() {
  const [across, down] = [chosen("across"), chosen("down")];
  const own = points.filter((point) => problemOf(point) === chosen("problem"));
  // One scale cannot hold both kinds: with any measurement, estimates are left out.
  const measured = own.some((point) => point.timeMs);
  /** @param {Point[]} some */
  const bestOf = (some) => some.map(speedOf).reduce(
    (best, speed) => (speed && speed.measured === measured && (!best || speed.gflops > best.gflops) ? speed : best), null);
  /** @param {string} name */
  const valuesOf = (name) => distinct(own.map((point) => point.params[name] || "")).sort(naturally);
  const top = bestOf(own);

  byId("heat").textContent = "";
  const table = add(byId("heat"), "table");
  add(table, "caption", {}, `The best ${measured ? "measured" : "estimated"} GFLOPS over the other parameters.`);
  const head = add(table, "tr");
  for (const title of [`${down} ╲ ${across}`, ...valuesOf(across)]) add(head, "th", {}, title);
  for (const rowValue of valuesOf(down)) {
    const row = add(table, "tr");
    add(row, "th", {}, rowValue);
    for (const value of valuesOf(across)) {
      const best = bestOf(own.filter((point) => point.params[down] === rowValue && point.params[across] === value));
      const strength = best && top ? 0.55 * (best.gflops / top.gflops) ** 4 : 0;
      const colour = measured ? "31, 98, 196" : "230, 170, 40";
      add(row, "td", { class: measured ? "" : "estimate", style: `background: rgba(${colour}, ${strength})` },
        best ? speedText(best) : "–");
    }
  }
}

function setUpHeatMap() {
  /** @param {string} name */
  const variety = (name) => distinct(points.map((point) => point.params[name])).length;
  const names = distinct([...parameters, ...points.flatMap((point) => Object.keys(point.params))]);
  const axes = runs.flatMap((run) => run.axes);
  // The swept parameters come first, and then those that vary with them.
  names.sort((x, y) => Number(variety(y) > 1) - Number(variety(x) > 1) || Number(axes.includes(y)) - Number(axes.includes(x)));
  const menus = { problem: distinct(points.map(problemOf)), across: names, down: names };
  for (const [id, options] of Object.entries(menus)) {
    options.forEach((option, i) =>
      add(byId(id), "option", id === "down" && i === 1 ? { value: option, selected: "" } : { value: option }, option));
    byId(id).addEventListener("change", drawHeatMap);
  }
  drawHeatMap();
}

drawRuns();
drawRoofline();
setUpHeatMap();
drawSpeedups();
drawKernels();
drawTable();
