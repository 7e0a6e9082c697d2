/* global data, byId, element */

(function roofline() {
  const svg = byId("roofline");
  const { flop, bytes, peak_tflops: peak, dram_tb_per_s: bandwidth } = data.roofline;
  if (!(flop > 0 && bytes > 0)) {
    const rate = (bytes / data.prediction.us / 1e6).toFixed(2);
    svg.replaceWith(element("p", "", flop > 0 ? "It moves no data in global memory."
      : `It has no MMAs. It moves its operands at ${rate} TB/s, and DRAM's peak is ${bandwidth.toFixed(2)}.`));
    return;
  }

  function add(tag, attributes, text = "", parent = svg) {
    const made = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    return parent.appendChild(made);
  }

  // Over whole decades, with room around the values.
  function logScale(values, from, to) {
    const low = Math.floor(Math.log10(Math.min(...values) / 1.5));
    const high = Math.ceil(Math.log10(Math.max(...values)));
    const stride = Math.ceil((high - low) / 7);
    const ticks = [];
    for (let power = low; power <= high; power += stride) ticks.push(Number(`1e${power}`));
    return { ticks, low: 10 ** low, high: 10 ** high, at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low) };
  }

  const intensity = flop / bytes;
  const ridge = peak / bandwidth;
  const speedOf = (prediction) => flop / prediction.us / 1e6;
  const speed = speedOf(data.prediction);
  const plot = { left: 56, right: 500, top: 22, bottom: 262 };
  const x = logScale([intensity, ridge / 4, 2 * ridge], plot.left, plot.right);
  const y = logScale([peak, x.low * bandwidth, speed, ...data.alternatives.map(speedOf)], plot.bottom, plot.top);

  for (const tick of x.ticks) {
    add("line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: plot.top, y2: plot.bottom });
    add("text", { x: x.at(tick), y: plot.bottom + 15, "text-anchor": "middle" }, tick);
  }
  for (const tick of y.ticks) {
    add("line", { class: "grid", x1: plot.left, x2: plot.right, y1: y.at(tick), y2: y.at(tick) });
    add("text", { x: plot.left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, tick);
  }
  add("text", { x: (plot.left + plot.right) / 2, y: 296, "text-anchor": "middle" }, "FLOP for each byte of the operands");
  add("text", { x: 0, y: 10 }, "TFLOP/s");
  add("text", { x: plot.right, y: 10, "text-anchor": "end" }, `DRAM ${bandwidth.toFixed(2)} TB/s, tensor cores ${peak.toFixed(0)} TFLOP/s`);
  const corners = [[x.low, x.low * bandwidth], [ridge, peak], [x.high, peak]];
  add("polyline", { class: "roof", points: corners.map(([across, up]) => `${x.at(across)},${y.at(up)}`).join(" ") });

  const cx = x.at(intensity);
  for (const other of data.alternatives) add("title", {}, other.change, add("circle", { class: "other", cx, cy: y.at(speedOf(other)), r: 4 }));
  add("circle", { class: "own", cx, cy: y.at(speed), r: 5 });
  const share = speed / Math.min(peak, intensity * bandwidth);
  const leftward = cx > (plot.left + plot.right) / 2;
  add("text", { x: cx + (leftward ? 6 : 10), y: Math.min(y.at(speed) + 22, plot.bottom - 4), "text-anchor": leftward ? "end" : "start" },
    `${Number(speed.toPrecision(3))} TFLOP/s, ${(100 * share).toFixed(0)}% of the roof`);
})();
