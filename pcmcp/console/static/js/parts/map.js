// Hosts, servers and tools, joined by the calls between them. A call lights its way across.

import { fill, h, svg } from "../dom.js";
import { brief } from "../format.js";
import { STATUSES } from "./record.js";
import { empty } from "./widgets.js";

const ROW = 32;
const HEAD = 26;
const HOP_MS = 420;
const COLUMNS = [
  { title: "Hosts", most: 6, left: 0, width: 0.27, name: (call) => call.caller, filter: (name) => ({ caller: name }) },
  {
    title: "Servers",
    most: 8,
    left: 0.36,
    width: 0.26,
    name: (call) => call.tool.split(":")[0],
    filter: (name) => ({ tool: `${name}:*` }),
  },
  { title: "Tools", most: 10, left: 0.71, width: 0.29, name: (call) => call.tool, filter: (name) => ({ tool: name }) },
];
const LIGHT = "light";
const OTHERS = Symbol("others");
const isStill = matchMedia("(prefers-reduced-motion: reduce)");

export function map(onChoice, signal) {
  const element = h(".map");
  const sparks = svg("svg", { "aria-hidden": "true" });
  let calls = [];
  let columns = [];

  const route = (call) => columns.map((nodes, index) => nodes.get(COLUMNS[index].name(call)) ?? nodes.get(OTHERS));

  function curve(from, to) {
    const [x1, x2] = [from.right, to.left].map((fraction) => fraction * element.clientWidth);
    return `M${x1} ${from.y}C${(x1 + x2) / 2} ${from.y} ${(x1 + x2) / 2} ${to.y} ${x2} ${to.y}`;
  }

  function draw() {
    const before = columns;
    columns = COLUMNS.map((column) => gather(column, calls));
    const height = Math.max(5, ...columns.map((nodes) => nodes.size)) * ROW;
    element.style.height = `${HEAD + height}px`;
    if (!calls.length)
      return fill(element, empty("activity", "Nothing to draw yet", "Each call draws its way here as it happens."));
    const boxes = COLUMNS.map((column, index) => place(column, columns[index], height, onChoice));
    before.forEach((nodes, index) => handOverLights(nodes, columns[index]));
    const flows = weigh(calls, route);
    const heaviest = Math.max(...flows.map((flow) => flow.calls));
    const lines = flows.map(({ from, to, calls }) =>
      svg("path.flow", { d: curve(from, to), "stroke-width": 1 + 6 * Math.sqrt(calls / heaviest) }),
    );
    const focused = element.querySelector(":focus")?.title;
    fill(element, svg("svg", { "aria-hidden": "true" }, lines), sparks, boxes);
    [...element.querySelectorAll(".node")].find((box) => box.title === focused)?.focus({ preventScroll: true });
  }

  function light(call) {
    const nodes = call.tool ? route(call) : [];
    if (!nodes.length || !nodes.every(Boolean) || sparks.children.length > 80) return;
    const colour = getComputedStyle(element).getPropertyValue(`--${STATUSES[call.status]?.[1] || "info"}`);
    nodes.forEach((node, hop) => {
      const glow = {
        borderColor: colour,
        boxShadow: `0 0 0 3px color-mix(in srgb, ${colour} 25%, transparent)`,
        offset: 0.15,
      };
      node.box.animate([glow], { id: LIGHT, duration: 900, delay: isStill.matches ? 0 : hop * HOP_MS * 0.8 });
      if (!hop || isStill.matches) return;
      const spark = svg("path.spark", { d: curve(nodes[hop - 1], node), pathLength: 1, style: { stroke: colour } });
      sparks.append(spark);
      spark.animate({ strokeDashoffset: [0.3, -1] }, { duration: HOP_MS, delay: (hop - 1) * HOP_MS }).onfinish = () =>
        spark.remove();
    });
  }

  const resizing = new ResizeObserver(draw);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());

  function show(sample) {
    calls = sample.filter((call) => call.tool);
    draw();
  }

  /** A call that the last sample did not hold. */
  function add(call) {
    if (call.tool && !route(call).every(Boolean)) show([...calls, { ...call, weight: 1 }]);
    light(call);
  }
  return { element, show, light, add };
}

/** The call that lights a box also changes its count, which redraws it. */
function handOverLights(before, after) {
  for (const [name, { box }] of before)
    for (const light of box.getAnimations())
      if (light.id === LIGHT && after.has(name)) light.effect.target = after.get(name).box;
}

/** The busiest, in order of name so that they keep their places, and one node for the rest. */
function gather(column, calls) {
  const counts = new Map();
  for (const call of calls) counts.set(column.name(call), (counts.get(column.name(call)) ?? 0) + call.weight);
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  const rest = ranked.length > column.most ? ranked.splice(column.most - 1) : [];
  const nodes = new Map(
    ranked.sort((a, b) => a[0].localeCompare(b[0])).map(([name, calls]) => [name, { name, calls }]),
  );
  if (rest.length) nodes.set(OTHERS, { others: rest.length, calls: rest.reduce((sum, [, calls]) => sum + calls, 0) });
  return nodes;
}

function place(column, nodes, height, onChoice) {
  const across = { left: `${column.left * 100}%`, width: `${column.width * 100}%` };
  const boxes = [...nodes.values()].map((node, row) => {
    const y = HEAD + ((row + 0.5) * height) / nodes.size;
    const label = node.others
      ? `${node.others} more`
      : node.name.slice(column.title === "Tools" ? node.name.indexOf(":") + 1 : 0);
    const attributes = { style: { ...across, top: `${y}px` }, title: node.name, disabled: Boolean(node.others) };
    const box = h(
      "button.node",
      { ...attributes, onclick: () => onChoice(column.filter(node.name)) },
      h("span", label),
      h("small.muted", brief(node.calls)),
    );
    Object.assign(node, { y, box, left: column.left, right: column.left + column.width });
    return box;
  });
  return [h("small.muted.title", { style: across }, column.title), boxes];
}

function weigh(calls, route) {
  const flows = [];
  for (const call of calls) {
    const nodes = route(call);
    for (const [from, to] of [nodes.slice(0, 2), nodes.slice(1)]) {
      const flow = flows.find((each) => each.from === from && each.to === to);
      if (flow) flow.calls += call.weight;
      else flows.push({ from, to, calls: call.weight });
    }
  }
  return flows;
}
