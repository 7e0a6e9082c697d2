// Runs the script of a sweep's page without a browser, and prints each plot's title and the lengths of its lines.

const page = require("fs").readFileSync(process.argv[2], "utf8");
const [, json, script] = page.match(/<script id="data"[^>]*>(.*?)<\/script>\s*<script>(.*)<\/script>/s);
const plots = [];
const nothing = () => {};
const pen = {
  scale: nothing, strokeRect: nothing, fillRect: nothing, fillText: nothing, stroke: nothing,
  measureText: () => ({ width: 1 }),
  beginPath: () => plots.at(-1).lines.push(0),
  lineTo: () => plots.at(-1).lines.push(plots.at(-1).lines.pop() + 1),
};
const made = (tag) => ({
  style: {},
  textContent: json,
  replaceChildren: nothing,
  getContext: () => pen,
  getBoundingClientRect: () => ({ width: 400, height: 240 }),
  append(first) {
    this.value ??= first?.text;
    if (tag === "h2") plots.push({ title: first, lines: [] });
  },
});
const elements = {};
require("vm").runInNewContext(script, {
  document: { createElement: made, getElementById: (id) => (elements[id] ??= made()) },
  Option: class { constructor(text) { this.text = text; } },
  getComputedStyle: () => ({ getPropertyValue: nothing }),
  addEventListener: nothing,
  devicePixelRatio: 1,
});
for (const { title, lines } of plots) console.log(`${title}: ${lines.join(" ")}`);
