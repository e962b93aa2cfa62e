// Numbers and times, for a person to read.

import { h } from "./dom.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (value) => Math.round(value).toLocaleString("en");
export const brief = (value) => (value < 10000 ? number(value) : compact.format(value));
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

export function milliseconds(value) {
  if (value == null) return "–";
  return value >= 1000 ? `${(value / 1000).toFixed(1)} s` : `${value.toFixed(value < 10 ? 1 : 0)} ms`;
}

export const day = (when) => new Date(when).toLocaleDateString([], { month: "short", day: "numeric" });

export function clock(when, { seconds = true } = {}) {
  const style = { hour: "2-digit", minute: "2-digit", second: seconds ? "2-digit" : undefined, hourCycle: "h23" };
  const isToday = new Date(when).toDateString() === new Date().toDateString();
  return `${isToday ? "" : `${day(when)} `}${new Date(when).toLocaleTimeString([], style)}`;
}

/** "5 min ago" or "in 2 h", which keeps itself up to date. */
export const relative = (when) =>
  h("time.relative", { datetime: when, title: new Date(when).toLocaleString() }, distance(when));

function distance(when) {
  const seconds = (new Date(when) - Date.now()) / 1000;
  if (seconds <= 1 && seconds > -10) return "just now";
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  const span = `${Math.round(Math.abs(seconds) / size)} ${unit}`;
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

setInterval(() => {
  for (const time of document.querySelectorAll("time.relative")) {
    const text = distance(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}, 1000);
