/* global data, byId, element, swatch, colourOf, formatUs, formatShare */

// The page's text and tables.
(function summary() {
  const own = data.prediction;
  const cell = (className, ...children) => element("td", className, ...children);

  function showFigures() {
    document.title = `wsmodel: ${own.problem}`;
    byId("problem").textContent = own.problem;
    byId("config").textContent = own.config;
    const interval = own.interval ? `${own.interval[0].toFixed(2)} to ${formatUs(own.interval[1])}, nine times in ten` : "";
    const bandwidth = `${own.gb_per_s.toFixed(0)} GB/s`;
    const figures = [
      ["Predicted", formatUs(own.us), interval],
      ["Speed", own.tflops > 0 ? `${own.tflops.toFixed(1)} TFLOP/s` : bandwidth,
        own.tflops > 0 ? `${bandwidth}; ${own.conditions}` : own.conditions],
      ["Bound", own.bound, own.bound_meaning],
      ["Floor", formatUs(own.floor_us), `${own.floor_bound}; this takes ${(own.us / own.floor_us).toFixed(2)}× that`],
      ["By the ODE", formatUs(data.fluid.us), ""],
    ];
    for (const [name, value, detail] of figures) {
      byId("figures").append(element("div", "", element("dt", "", name), element("dd", "", value, element("small", "", detail))));
    }
    const notes = own.notes.map((note) => `Outside the calibration: ${note}`);
    if (data.simulated_share < 1) {
      notes.push(`The timeline shows the ${formatShare(data.simulated_share)} of the steps that ran, as a sample of all.`);
    }
    byId("notes").append(...notes.map((note) => element("li", "", note)));
  }

  function showBreakdown() {
    const bar = element("div", "bar");
    const legend = element("p", "legend");
    for (const [phase, us] of own.breakdown) {
      Object.assign(bar.appendChild(element("div", "")).style, { width: formatShare(us / own.us), background: colourOf(phase) });
      legend.append(element("span", "", swatch(colourOf(phase)), `${phase} ${formatUs(us)}`));
    }
    byId("breakdown").append(bar, legend);
  }

  function showStates() {
    for (const role of data.roles) {
      role.states.filter(([, share]) => share >= 0.0005).forEach(([state, share], place) => {
        byId("states").insertRow().append(cell("", place === 0 ? role.name : ""), cell("number", formatShare(share)),
          cell("whole", swatch(colourOf(state)), state), cell("", data.meanings[state]));
      });
    }
  }

  function showAlternatives() {
    const table = byId("alternatives");
    if (data.alternatives.length === 0) {
      table.replaceWith(element("p", "", "No other config is legal."));
      return;
    }
    const heads = [["", "Change"], ["number", "Time"], ["number", "Gain"], ["number", "Shared memory"], ["", "Bound"]];
    table.insertRow().append(...heads.map(([className, name]) => element("th", className, name)));
    for (const other of data.alternatives) {
      table.insertRow().append(
        cell("", element("code", "", other.change), other.solved ? " (the solver's pick)" : ""), cell("number", formatUs(other.us)),
        cell(other.gain >= 0.01 ? "number gain" : "number", (other.gain > 0 ? "+" : "") + formatShare(other.gain)),
        cell("number", `${other.smem_bytes} B`), cell("", other.bound));
    }
  }

  showFigures();
  showBreakdown();
  showStates();
  showAlternatives();
})();
