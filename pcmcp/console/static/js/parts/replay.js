// Plays a period's calls again, in order. Quiet stretches take no time.

import { fill, h } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { button } from "./widgets.js";

const WHOLE_MS = 20000;
const STEP_MS = { least: 40, most: 500 };

export function replay(light, signal) {
  const slider = h("input", { type: "range", min: 0, value: 0, "aria-label": "Place in the replay" });
  const caption = h("small.muted.caption");
  const toggle = button("", () => (timer ? pause() : play()), "small");
  let latest = [];
  let calls = [];
  let timer = null;

  function go(index, from = index) {
    slider.value = index;
    calls.slice(from, index + 1).forEach(light);
    const call = calls[index];
    fill(caption, call && `${clock(call.time)} ${call.caller} → ${call.tool}`);
  }

  function load() {
    calls = latest;
    slider.max = Math.max(0, calls.length - 1);
    slider.disabled = toggle.disabled = !calls.length;
  }

  function play() {
    load();
    const pace = Math.min(STEP_MS.most, Math.max(STEP_MS.least, WHOLE_MS / calls.length));
    const stride = Math.ceil((calls.length * pace) / WHOLE_MS);
    go(slider.valueAsNumber < calls.length - 1 ? slider.valueAsNumber : 0);
    timer = setInterval(() => {
      const next = slider.valueAsNumber + 1;
      if (next >= calls.length) pause();
      else go(Math.min(next + stride, calls.length) - 1, next);
    }, pace);
    fill(toggle, icon("pause"), "Pause");
  }

  function pause() {
    timer = clearInterval(timer);
    fill(toggle, icon("play"), "Replay");
  }

  function show(sample) {
    latest = sample.filter((call) => call.tool);
    if (!timer) load();
  }

  function rewind() {
    pause();
    slider.value = 0;
    fill(caption);
  }

  slider.addEventListener("input", () => go(slider.valueAsNumber));
  signal.addEventListener("abort", pause);
  pause();
  return { element: h("footer.replay", toggle, slider, caption), show, rewind };
}
