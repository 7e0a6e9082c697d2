/* global data, colourOf, formatUs */
/* exported timelineRows, fluidColours */

// The timeline's rows. Each has a name and a height, draws itself into a view, and describes a moment.

const fluidColours = { full: "#1864ab", used: "#d9480f" };

// The index of the last entry that begins at or before `us`, or -1.
function indexAt(entries, us) {
  let low = -1;
  let high = entries.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (entries[middle][0] <= us) low = middle;
    else high = middle;
  }
  return low;
}

const valueAt = (curve, us) => (curve[indexAt(curve, us)] || [0, 0])[1];

// Calls `visit` with each pixel's column, the entries that overlap it, and for how long each does.
function forEachColumn(view, entries, endOf, visit) {
  let first = Math.max(0, indexAt(entries, view.begin));
  for (let column = 0; column < view.columns; column++) {
    const from = view.begin + column * view.columnUs;
    const to = from + view.columnUs;
    while (first < entries.length && endOf(first) <= from) first++;
    const overlaps = [];
    for (let i = first; i < entries.length && entries[i][0] < to; i++) {
      overlaps.push([entries[i], Math.min(to, endOf(i)) - Math.max(from, entries[i][0])]);
    }
    visit(column, overlaps);
  }
}

function laneRow(lane, height) {
  const slices = lane.slices;
  return {
    name: lane.name,
    height,
    // A pixel that holds several states is shared among them, so that no zoom hides the short ones.
    draw(view, top) {
      forEachColumn(view, slices, (i) => slices[i][1], (column, overlaps) => {
        const shares = new Map();
        for (const [[, , name], us] of overlaps) shares.set(name, (shares.get(name) || 0) + us / view.columnUs);
        let bottom = top + height;
        for (const name of [...shares.keys()].sort().reverse()) {
          bottom -= shares.get(name) * height;
          view.fillColumn(column, bottom, shares.get(name) * height, colourOf(name));
        }
      });
    },
    describe(us) {
      const slice = slices[indexAt(slices, us)];
      if (!slice || slice[1] < us) return "idle";
      const meaning = data.meanings[slice[2]];
      const place = slice[3] ? `${slice[3]}\n` : "";
      return `${place}${slice[2]}${meaning ? `: ${meaning}` : ""}\n${formatUs(slice[1] - slice[0], 3)}, from ${formatUs(slice[0], 3)}`;
    },
  };
}

// A stepped curve's mean in each pixel.
function meansOf(view, curve) {
  const means = [];
  forEachColumn(view, curve, (i) => (i + 1 < curve.length ? curve[i + 1][0] : data.end_us), (column, overlaps) => {
    means[column] = overlaps.reduce((sum, [point, us]) => sum + (point[1] * us) / view.columnUs, 0);
  });
  return means;
}

function occupancyRow(ring, fluid) {
  const height = 84;
  const most = Math.max(ring.slots.length, fluid ? fluid.depth : 0);
  return {
    name: `${ring.name}, slots`,
    height,
    range: [0, most],
    draw(view, top) {
      const yOf = (slots) => top + height * (1 - slots / most);
      const filling = meansOf(view, ring.filling);
      meansOf(view, ring.full).forEach((full, column) => {
        view.fillColumn(column, yOf(full), yOf(0) - yOf(full), colourOf("full"));
        view.fillColumn(column, yOf(full + filling[column]), yOf(0) - yOf(filling[column]), colourOf("filling"));
      });
      if (!fluid) return;
      for (const key of ["used", "full"]) view.strokeCurve(fluid[key], yOf, fluidColours[key]);
    },
    describe(us) {
      const simulated = `simulator: ${valueAt(ring.full, us)} full, ${valueAt(ring.filling, us)} filling`;
      if (!fluid) return simulated;
      const full = valueAt(fluid.full, us);
      return `${simulated}\nODE: ${full.toFixed(1)} full, ${(valueAt(fluid.used, us) - full).toFixed(1)} filling`;
    },
  };
}

function clockRow() {
  const height = 44;
  const all = data.clock.concat(data.fluid.clock).map((point) => point[1]);
  const low = Math.floor(all.reduce((a, b) => Math.min(a, b)) / 100 - 0.5) * 100;
  const high = Math.ceil(all.reduce((a, b) => Math.max(a, b)) / 100 + 0.1) * 100;
  return {
    name: "clock, MHz",
    height,
    range: [low, high],
    draw(view, top) {
      const yOf = (mhz) => top + (height * (high - Math.max(low, mhz))) / (high - low);
      meansOf(view, data.clock).forEach((mhz, column) => view.fillColumn(column, yOf(mhz), yOf(low) - yOf(mhz), colourOf("full")));
      view.strokeCurve(data.fluid.clock, yOf, fluidColours.full);
    },
    describe: (us) => `simulator: ${valueAt(data.clock, us).toFixed(0)}\nODE: ${valueAt(data.fluid.clock, us).toFixed(0)}`,
  };
}

function timelineRows(showsSlots) {
  const rows = data.lanes.map((lane) => laneRow(lane, 22));
  if (data.tensor_cores.slices.length > 0) rows.push(laneRow(data.tensor_cores, 22));
  // The ODE has one buffer, which stands for those that loads fill.
  const loaded = data.rings.find((ring) => ring.loaded);
  for (const ring of data.rings) {
    rows.push(occupancyRow(ring, ring === loaded ? data.fluid : null));
    if (showsSlots) rows.push(...ring.slots.map((slot) => laneRow(slot, 12)));
  }
  return [...rows, clockRow()];
}
