/* exported data, byId, element, swatch, colourOf, formatUs, formatShare */

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Children that are strings become text, so no name in the data is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function swatch(colour, shape = "") {
  const made = element("span", `swatch ${shape}`);
  made.style.background = colour;
  return made;
}

// Work is cool, a wait for memory is warm, and a wait for another role is grey.
const colours = new Map(Object.entries({
  issuing: "#5f3dc4", computing: "#1098ad", epilogue: "#1c7ed6", wait_tensor: "#2f9e44", wait_narrow_mma: "#94d82d",
  wait_reader: "#ced4da", wait_writer: "#868e96", wait_latency: "#fcc419", wait_tma: "#fd7e14", wait_l2: "#e64980",
  wait_dram: "#c92a2a", wait_store: "#a0703c", wait_peers: "#cc5de8",
  filling: "#ffe08a", full: "#74c0fc",
  launch: "#868e96", fill: "#fcc419", steady: "#2f9e44", idle: "#ced4da",
}));

function colourOf(name) {
  if (colours.has(name)) return colours.get(name);
  // On the tensor cores' lane, a slice is named for the role whose MMAs run.
  const greens = ["#1b6e30", "#69c47d", "#0ca678"];
  return greens[data.lanes.findIndex((lane) => lane.name === name) % greens.length];
}

const formatUs = (us, digits = 2) => `${us.toFixed(digits)} µs`;
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
