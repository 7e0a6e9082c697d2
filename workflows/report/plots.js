/* global data, byId, element, swatch */

const palette = ["#1c7ed6", "#e8590c", "#2f9e44", "#ae3ec9", "#e03131", "#1098ad", "#f59f00", "#868e96", "#5f3dc4", "#a0703c"];
const results = new Set(["rank", "predicted_us", "low_us", "high_us", "status", "measured_us", "baseline_us", "correct", "spread",
  "sm_mhz", "retimed_us", "retimed_baseline_us", "baseline", "timer", "gpu", "driver", "date"]);
const rows = Array.from({ length: data.plotted }, (_, row) => row);
const has = (name) => name in data.varying || Boolean(data.constant[name]);
const cellOf = (name, row) => (name in data.varying ? data.varying[name][row] : data.constant[name]);
const numberOf = (name, row) => parseFloat(cellOf(name, row));

const inputs = Object.keys(data.varying).filter((name) => !results.has(name));
// Where the axes are not known, every input counts as one, so that no line joins different problems.
const axes = inputs.filter((name) => data.axes.length === 0 || data.axes.includes(name));

// For each row, the name of its line in the plot by this column: its place on the other axes.
function linesAlong(name) {
  // Equal columns, as the sides of a square, are one axis.
  const isCopy = (other) => rows.every((row) => cellOf(other, row) === cellOf(name, row));
  const others = axes.filter((other) => !isCopy(other));
  return rows.map((row) => others.filter((other) => cellOf(other, row)).map((other) => `${other} ${cellOf(other, row)}`).join(", "));
}

// A colour for each line if there are enough, and otherwise for each value of the chosen column or of another axis.
function colouring(name, lines) {
  const series = byId("series").value;
  let labels = lines;
  if (series in data.varying || new Set(lines).size > palette.length) {
    const column = series in data.varying ? series : axes.find((other) => other !== name && colourable.includes(other));
    labels = rows.map((row) => (column ? `${column} ${cellOf(column, row)}` : ""));
  }
  const names = [...new Set(labels)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const legend = names.flatMap((label, i) => (label ? [element("span", "", swatch(palette[i]), label)] : []));
  return { colours: labels.map((label) => palette[names.indexOf(label)]), legend };
}

function valuesOf(name) {
  const values = [...new Set(data.varying[name])];
  return values.sort(values.every((value) => !isNaN(parseFloat(value))) ? (a, b) => a - b : undefined);
}

function metrics() {
  const all = new Map();
  for (const time of ["measured_us", "predicted_us"].filter(has)) {
    all.set(time, { of: (row) => numberOf(time, row), best: Math.min });
    if (!["m", "n", "k"].every(has)) continue;
    const flop = (row) => 2 * numberOf("m", row) * numberOf("n", row) * numberOf("k", row) * (numberOf("batch", row) || 1);
    all.set(time.replace("_us", " TFLOP/s"), { of: (row) => flop(row) / numberOf(time, row) / 1e6, best: Math.max });
  }
  if (has("baseline_us"))
    all.set("speed over the baseline's", { of: (row) => numberOf("baseline_us", row) / numberOf("measured_us", row), best: Math.max });
  return all;
}

// `at` maps a value to a share of the axis. One that spans a factor of 20 is logarithmic.
function scaleOf(values) {
  const finite = values.filter(Number.isFinite);
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  const isLog = least > 0 && most >= 20 * least;
  const place = isLog ? Math.log : (value) => value;
  const at = (value) => (least === most ? 0.5 : 0.03 + (0.94 * (place(value) - place(least))) / (place(most) - place(least)));
  let ticks = [...new Set(finite)];
  if (ticks.length > 6) {
    const unit = 10 ** Math.floor(Math.log10(isLog ? least : (most - least) / 2));
    const step = unit * [1, 2, 5].find((times) => isLog || (most - least) / (unit * times) <= 6);
    ticks = Array.from({ length: 40 }, (_, i) => (isLog ? [1, 3][i % 2] * unit * 10 ** Math.floor(i / 2) : (Math.ceil(least / step) + i) * step));
  }
  return { at, ticks: ticks.filter((tick) => tick >= least && tick <= most).map((tick) => [at(tick), String(Number(tick.toPrecision(6)))]) };
}

function axisOf(name) {
  const numbers = rows.map((row) => Number(cellOf(name, row) || NaN));
  if (numbers.some(Number.isFinite)) {
    const { at, ticks } = scaleOf(numbers);
    return { shares: numbers.map(at), ticks };
  }
  const labels = valuesOf(name);
  const at = (label) => (labels.indexOf(label) + 0.5) / labels.length;
  return { shares: data.varying[name].map(at), ticks: labels.map((label) => [at(label), label]) };
}

function drawAxes(pen, xTicks, yTicks, toX, toY) {
  const style = getComputedStyle(document.body);
  Object.assign(pen, { font: "11px system-ui, sans-serif", fillStyle: style.getPropertyValue("--faint"), strokeStyle: style.getPropertyValue("--line") });
  let free = 0;
  for (const [share, text] of xTicks.sort((a, b) => a[0] - b[0])) {
    pen.strokeRect(toX(share), toY(1), 0, toY(0) - toY(1));
    const half = pen.measureText(text).width / 2;
    if (toX(share) - half < free) continue;
    pen.fillText(text, toX(share) - half, toY(0) + 14);
    free = toX(share) + half + 6;
  }
  for (const [share, text] of yTicks) {
    pen.strokeRect(toX(0), toY(share), toX(1) - toX(0), 0);
    pen.fillText(text, toX(0) - 4 - pen.measureText(text).width, toY(share) + 4);
  }
}

function showNearest(event, points) {
  const distance = (point) => Math.hypot(point.x - event.offsetX, point.y - event.offsetY);
  const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  const tip = byId("tip");
  tip.hidden = distance(nearest) > 12;
  tip.textContent = Object.keys(data.varying).filter((name) => cellOf(name, nearest.row)).map((name) => `${name} ${cellOf(name, nearest.row)}`).join(", ");
  tip.style.left = `${Math.min(event.clientX + 12, innerWidth - 340)}px`;
  tip.style.top = `${event.clientY + 12}px`;
}

function plot(title, name, metric) {
  const lineOf = linesAlong(name);
  const { colours, legend } = colouring(name, lineOf);
  const canvas = element("canvas", "");
  byId("plots").append(element("div", "", element("h2", "", title), canvas, element("p", "legend", ...legend)));
  const { width, height } = canvas.getBoundingClientRect();
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [toX, toY] = [(share) => 50 + share * (width - 62), (share) => (1 - share) * (height - 26) + 6];
  const [axis, values] = [axisOf(name), rows.map(metric.of)];
  const scale = scaleOf(values);
  drawAxes(pen, axis.ticks, scale.ticks, toX, toY);

  const points = rows.map((row) => ({ row, x: toX(axis.shares[row]), y: toY(scale.at(values[row])) })).filter(({ x, y }) => x + y >= 0);
  const lines = new Map();
  pen.globalAlpha = points.length > 2000 ? 0.2 : 0.6;
  for (const point of points) {
    const { row, x, y } = point;
    pen.fillStyle = colours[row];
    pen.fillRect(x - 1.5, y - 1.5, 3, 3);
    if (!lines.has(lineOf[row])) lines.set(lineOf[row], new Map());
    const line = lines.get(lineOf[row]);
    const isBest = !line.has(x) || (metric.best && metric.best(values[line.get(x).row], values[row]) === values[row]);
    if (isBest) line.set(x, point);
  }
  pen.globalAlpha = lines.size > 50 ? 0.3 : 1;
  for (const line of metric.best ? lines.values() : []) {
    const joined = [...line.values()].sort((a, b) => a.x - b.x);
    pen.strokeStyle = colours[joined[0].row];
    pen.beginPath();
    for (const { x, y } of joined) pen.lineTo(x, y);
    pen.stroke();
  }
  if (points.length > 0) canvas.onmousemove = (event) => showNearest(event, points);
  canvas.onmouseleave = () => (byId("tip").hidden = true);
}

function draw() {
  const metric = byId("metric").value;
  byId("plots").replaceChildren();
  if ("measured_us" in data.varying)
    plot("predicted over measured, by measured_us", "measured_us", { of: (row) => numberOf("predicted_us", row) / numberOf("measured_us", row) });
  const others = byId("others").checked ? inputs.filter((name) => !axes.includes(name)) : [];
  for (const name of [...axes, ...others]) plot(`${metric} by ${name}`, name, metrics().get(metric));
}

byId("title").textContent = data.title;
byId("count").textContent = (data.plotted < data.rows ? `A random ${data.plotted} of the ` : "") + `${data.rows} rows that have a result.`;
byId("constant").textContent = Object.entries(data.constant).filter(([, value]) => value).map((pair) => pair.join(" ")).join(", ");
byId("metric").append(...[...metrics().keys()].map((name) => new Option(name)));
const colourable = inputs.filter((name) => valuesOf(name).length <= palette.length);
byId("series").append(...["(line)", ...colourable].map((name) => new Option(name)));
byId("others").checked = axes.length === 0;
byId("metric").onchange = byId("series").onchange = byId("others").onchange = draw;
addEventListener("resize", draw);
draw();
