// Calls and refusals as bars, with latency beneath. A slice can be pointed at, and opened.

import { fill, h, svg } from "../dom.js";
import { brief, clock, counted, day, milliseconds } from "../format.js";

const LEFT = 52;
const AXIS = 24;
const GAP = 26;

export function chart(onZoom, signal) {
  const picture = svg("svg.chart", { tabindex: 0, role: "img" });
  picture.ariaLabel = "Calls, refusals and latency over time. Arrow keys choose a slice, and Enter opens it.";
  const readout = h("small.muted.readout", { "aria-live": "polite" });
  const element = h(".plot", picture, readout);
  const cursor = svg("rect.cursor", { rx: 3 });
  let data;
  let pointed = null;

  const step = () => (picture.clientWidth - LEFT) / data.slices.length;
  const timeAt = (index) => data.since + ((data.until - data.since) * index) / data.slices.length;

  function point(index) {
    const slice = data?.slices[index];
    pointed = slice ? index : null;
    cursor.setAttribute("width", slice ? step() : 0);
    if (!slice) return fill(readout, data?.slices.some((each) => each.calls) && "Click a bar to look closer.");
    cursor.setAttribute("x", LEFT + index * step());
    const speed =
      slice.median != null && `, median ${milliseconds(slice.median)}, slowest 5% from ${milliseconds(slice.slow)}`;
    fill(
      readout,
      h("strong", clock(timeAt(index) * 1000)),
      ` ${counted(slice.calls, "call")}, ${brief(slice.refused)} refused`,
      speed,
    );
  }

  function draw() {
    if (!data || !picture.clientWidth) return;
    const x = (index) => LEFT + index * step();
    const floor = picture.clientHeight - AXIS;
    const [upper, lower] = [
      { top: 8, bottom: floor * 0.64 },
      { top: floor * 0.64 + GAP, bottom: floor },
    ];
    cursor.setAttribute("height", floor);
    fill(
      picture,
      cursor,
      bars(data.slices, x, upper),
      latency(data.slices, x, lower),
      times(data, x, floor + 19, timeAt),
    );
    point(pointed);
  }

  const zoom = () => pointed !== null && onZoom(timeAt(pointed), timeAt(pointed + 1));
  const under = (event) => Math.floor((event.clientX - picture.getBoundingClientRect().left - LEFT) / step());
  picture.addEventListener("pointermove", (event) => data && point(under(event)));
  picture.addEventListener("pointerleave", () => point(null));
  picture.addEventListener("click", (event) => {
    if (data) point(under(event));
    zoom();
  });
  picture.addEventListener("keydown", ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move) point(Math.max(0, Math.min(data.slices.length - 1, (pointed ?? data.slices.length) + move)));
    else if (key === "Enter") zoom();
  });
  const resizing = new ResizeObserver(draw);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());

  function show(overview) {
    data = overview;
    draw();
  }
  return { element, show };
}

/** The round number at or above `value` whose half is round too. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [1, 2, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= Math.max(value, 2));
}

function scale(band, top, fractions, label, right) {
  const y = (value) => band.bottom - ((band.bottom - band.top) * value) / top;
  const rules = fractions.map((fraction) => [
    svg("line.rule", { x1: LEFT, x2: right, y1: y(top * fraction), y2: y(top * fraction) }),
    svg(
      "text",
      { x: LEFT - 8, y: y(top * fraction) + 4, "text-anchor": "end" },
      fraction ? label(top * fraction) : "0",
    ),
  ]);
  return [y, rules];
}

function bars(slices, x, band) {
  const [y, rules] = scale(
    band,
    ceiling(Math.max(...slices.map((slice) => slice.calls))),
    [0, 0.5, 1],
    brief,
    x(slices.length),
  );
  const width = (x(1) - x(0)) * 0.72;
  const bar = (kind, index, value) => {
    const height = Math.max(2, y(0) - y(value));
    return (
      value > 0 &&
      svg(`rect.${kind}`, { x: x(index + 0.14), width, y: y(0) - height, height, rx: Math.min(2, width / 3) })
    );
  };
  return [
    rules,
    slices.map((slice, index) => [bar("calls", index, slice.calls), bar("refused", index, slice.refused)]),
  ];
}

function latency(slices, x, band) {
  const top = ceiling(Math.max(...slices.map((slice) => slice.slow ?? 0)));
  const [y, rules] = scale(band, top, [0, 1], milliseconds, x(slices.length));
  // A line breaks where nothing ran, so a lone point needs a dot.
  const line = (kind) => {
    const has = (index) => slices[index]?.[kind] != null;
    const points = slices.flatMap((slice, index) => (has(index) ? [[index, x(index + 0.5), y(slice[kind])]] : []));
    const lone = points.filter(([index]) => !has(index - 1) && !has(index + 1));
    return [
      svg(`path.${kind}`, { d: points.map(([index, cx, cy]) => `${has(index - 1) ? "L" : "M"}${cx} ${cy}`).join("") }),
      lone.map(([, cx, cy]) => svg(`circle.${kind}`, { cx, cy, r: 2.5 })),
    ];
  };
  return [rules, line("slow"), line("median")];
}

function times({ since, until, slices }, x, y, timeAt) {
  const count = x(slices.length) < 520 ? 2 : 6;
  const label = (time) => (until - since > 5 * 86400 ? day(time) : clock(time, { seconds: until - since < 600 }));
  return Array.from({ length: count + 1 }, (_, tick) => {
    const index = (slices.length * tick) / count;
    const anchor = tick === 0 ? "start" : tick === count ? "end" : "middle";
    return svg("text", { x: x(index), y, "text-anchor": anchor }, label(timeAt(index) * 1000));
  });
}
