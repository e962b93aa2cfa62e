// What the store last said, and ways to follow it.

import { lines } from "./api.js";

const RETRY_MS = 1500;
const changes = new EventTarget();

export const pulse = { link: "connecting", pending: [], tainted: {}, loosened: [], chain: { state: "unchecked" } };

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function connect() {
  for (;;) {
    try {
      for await (const beat of lines("shell/pulse")) update({ fault: null, ...beat, link: "live" });
      update({ link: "lost" });
    } catch (error) {
      update({ link: error.status === 401 ? "locked" : "lost" });
    }
    await sleep(RETRY_MS);
  }
}

function update(news) {
  Object.assign(pulse, news);
  changes.dispatchEvent(new Event("change"));
}

/** Calls `listener` now, and whenever one of the pulse's `parts` changes. */
export function watch(parts, listener, signal) {
  let last;
  const check = () => {
    const now = JSON.stringify(parts.map((part) => pulse[part]));
    if (now !== last) listener(pulse);
    last = now;
  };
  changes.addEventListener("change", check, { signal });
  check();
}

/**
 * Keeps something loaded and shown as `parts` change, and returns a function that loads it again at once.
 * Loads never overlap. A change waits out a rest, longer after a slow load, so a busy agent cannot swamp the console.
 * What needs such a rest is not loaded while the page is hidden.
 */
export function follow({ parts, load, show, fail, signal, rest = 0 }) {
  let wanted = false;
  let running = false;
  let shown;
  let wake = () => {};

  async function run() {
    wanted = true;
    if (running || (rest && document.hidden)) return;
    running = true;
    while (wanted && !signal.aborted) {
      wanted = false;
      const began = performance.now();
      let pause;
      const woken = new Promise((resolve) => (wake = resolve));
      try {
        const data = await load();
        pause = rest && Math.max(rest, 20 * (performance.now() - began));
        const text = JSON.stringify(data);
        if (text !== shown && !signal.aborted) show(data);
        shown = text;
        fail(null);
      } catch (error) {
        fail(error);
      }
      if (pause) await Promise.race([sleep(pause), woken]);
    }
    running = false;
  }

  document.addEventListener("visibilitychange", () => wanted && run(), { signal });
  watch([...parts, "link"], run, signal);
  return () => {
    wake();
    run();
  };
}
