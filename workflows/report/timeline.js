/* global data, byId, element, swatch, colourOf, formatUs, timelineRows, fluidColours */

// The canvas that holds the rows, with its time axis, its zoom and its tooltip.
(function timeline() {
  const canvas = byId("timeline");
  const context = canvas.getContext("2d");
  const margin = { left: 150, top: 22, gap: 5 };
  const shown = { begin: 0, length: data.end_us };
  let placed = [];

  const plotWidth = () => Math.max(1, canvas.clientWidth - margin.left);
  const xOf = (us) => margin.left + ((us - shown.begin) / shown.length) * plotWidth();
  const usOf = (x) => shown.begin + ((x - margin.left) / plotWidth()) * shown.length;
  const themed = (name) => getComputedStyle(canvas).getPropertyValue(name);

  function makeView(scale) {
    const columns = Math.round(plotWidth() * scale);
    const left = Math.round(margin.left * scale);
    return {
      begin: shown.begin,
      columns,
      columnUs: shown.length / columns,
      fillColumn(column, top, height, colour) {
        context.fillStyle = colour;
        context.fillRect((left + column) / scale, top, 1 / scale, height);
      },
      strokeCurve(curve, yOf, colour) {
        context.save();
        context.beginPath();
        context.rect(margin.left, 0, plotWidth(), canvas.clientHeight);
        context.clip();
        context.beginPath();
        for (const [us, value] of curve) context.lineTo(xOf(us), yOf(value));
        context.strokeStyle = colour;
        context.lineWidth = 1.5;
        context.stroke();
        context.restore();
      },
    };
  }

  function write(text, x, y, align, colour, room) {
    context.textAlign = align;
    context.fillStyle = themed(colour);
    context.fillText(text, x, y, room);
  }

  function drawAxis(height) {
    const rough = (90 * shown.length) / plotWidth();
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    for (let tick = Math.ceil(shown.begin / step); tick * step < shown.begin + shown.length; tick++) {
      const x = xOf(tick * step);
      write(formatUs(tick * step, digits), x + 4, 9, "left", "--faint");
      context.fillStyle = themed("--line");
      context.fillRect(x, 2, 1, height);
    }
    byId("window").value = `${shown.begin.toFixed(digits + 1)} to ${formatUs(shown.begin + shown.length, digits + 1)}`;
  }

  function draw() {
    let height = margin.top;
    placed = timelineRows(byId("slots").checked).map((row) => {
      height += row.height + margin.gap;
      return { row, top: height - row.height - margin.gap };
    });
    const scale = window.devicePixelRatio;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * scale);
    canvas.height = Math.round(height * scale);
    context.scale(scale, scale);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    drawAxis(height);
    const view = makeView(scale);
    for (const { row, top } of placed) {
      context.fillStyle = themed("--panel");
      context.fillRect(margin.left, top, plotWidth(), row.height);
      row.draw(view, top);
      write(row.name, 0, top + row.height / 2, "left", "--ink", margin.left - 12);
      if (!row.range) continue;
      write(row.range[1], margin.left - 5, top + 6, "right", "--faint");
      write(row.range[0], margin.left - 5, top + row.height - 5, "right", "--faint");
    }
  }

  function show(begin, length) {
    shown.length = length;
    shown.begin = Math.max(0, Math.min(begin, data.end_us - length));
    draw();
  }

  function zoom(factor, around = shown.begin + shown.length / 2) {
    const length = Math.min(data.end_us, Math.max(0.02, shown.length / factor));
    show(around - ((around - shown.begin) * length) / shown.length, length);
  }

  const move = (pixels) => show(shown.begin + (pixels / plotWidth()) * shown.length, shown.length);

  function showTip(event) {
    const tip = byId("tip");
    const under = placed.find(({ row, top }) => event.offsetY >= top && event.offsetY < top + row.height);
    tip.hidden = !under || event.offsetX < margin.left;
    if (tip.hidden) return;
    const us = usOf(event.offsetX);
    tip.textContent = `${under.row.name}, at ${formatUs(us, 3)}\n${under.row.describe(us)}`;
    tip.style.left = `${Math.min(event.clientX + 14, window.innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  }

  let draggedFrom = null;
  canvas.onpointerdown = (event) => {
    draggedFrom = event.clientX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onlostpointercapture = () => (draggedFrom = null);
  canvas.onpointerleave = () => (byId("tip").hidden = true);
  canvas.onpointermove = (event) => {
    if (draggedFrom !== null) {
      move(draggedFrom - event.clientX);
      draggedFrom = event.clientX;
    }
    showTip(event);
  };
  // A plain wheel scrolls the page.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100), usOf(event.offsetX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) move(event.deltaX);
    else return;
    event.preventDefault();
  }, { passive: false });
  canvas.ondblclick = (event) => zoom(4, usOf(event.offsetX));
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-all").onclick = () => zoom(0);
  const keys = { "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: () => zoom(0), ArrowLeft: () => move(-80), ArrowRight: () => move(80) };
  window.onkeydown = (event) => {
    if (keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]();
  };
  byId("slots").onchange = window.onresize = window.matchMedia("(prefers-color-scheme: dark)").onchange = draw;

  const states = new Set(data.lanes.flatMap((lane) => lane.slices.map((slice) => slice[2])));
  byId("legend").append(
    ...[...states].sort().map((state) => element("span", "", swatch(colourOf(state)), state)),
    ...["full", "filling"].map((state) => element("span", "", swatch(colourOf(state)), `simulator: ${state}`)),
    element("span", "", swatch(fluidColours.full, "line"), "ODE: full, and clock"),
    element("span", "", swatch(fluidColours.used, "line"), "ODE: full or filling"));
  draw();
})();
