import { ask, send } from "../api.js";
import { fill, h } from "../dom.js";
import { brief, counted, milliseconds, relative } from "../format.js";
import { icon } from "../icons.js";
import { chart } from "../parts/chart.js";
import { checkbox, formDialog } from "../parts/dialogs.js";
import { filters } from "../parts/filters.js";
import { map } from "../parts/map.js";
import { recordTable } from "../parts/record.js";
import { replay } from "../parts/replay.js";
import { button, card, empty, notice } from "../parts/widgets.js";
import { pulse, watch } from "../pulse.js";

const PAGE = 50;
const SLIDE_MS = 15000;
const CHAIN = {
  unchecked: "Checking",
  checking: "Checking",
  intact: "Intact",
  broken: "Broken",
  failed: "Unknown",
};

export default {
  name: "activity",
  title: "Activity",
  lead: "Every call, as it happens, from the audit trail.",

  open({ body, actions, parameters, follow, signal }) {
    const chosen = filters(parameters, reload);
    const tiles = Object.fromEntries(
      ["calls", "refused", "speed", "tokens", "chain"].map((name) => [name, h(".card.tile")]),
    );
    const plot = chart((since, until) => until - since >= 1 && chosen.change({ since, until }), signal);
    const routes = map(chosen.change, signal);
    const player = replay(routes.light, signal);
    const [faults, sampling] = [h(".problem"), h("small.muted")];
    const summary = h(
      ".stack",
      h(".tiles", Object.values(tiles)),
      faults,
      h(
        ".beside",
        card("Over time", legend(), plot.element),
        card("Map", sampling, routes.element, player.element),
      ),
    );
    const list = timeline(chosen, follow, routes.add);
    fill(body, chosen.element, summary, list.element);
    fill(
      actions,
      button([icon("download"), "Export"], () => askExport(chosen.forTimeline())),
    );
    summary.hidden = chosen.hasSubject();

    const reloadOverview = follow({
      parts: ["trail"],
      rest: 2000,
      async load() {
        const asked = chosen.forOverview();
        return { ...asked, ...(await ask("activity/overview", asked)) };
      },
      show(overview) {
        showTotals(tiles, overview);
        plot.show(overview);
        routes.show(overview.sample);
        player.show(overview.sample);
        fill(sampling, overview.is_sampled && `Estimated from ${counted(overview.sample.length, "call")}`);
      },
    });
    follow({
      parts: ["servers"],
      rest: 5000,
      load: () => ask("activity/tokens"),
      show: (cost) => showTokens(tiles.tokens, cost),
    });
    watch(["chain"], ({ chain }) => showChain(tiles.chain, faults, chain), signal);
    watch(["link"], () => pulse.link === "live" && pulse.chain.state === "unchecked" && ask("activity/verify"), signal);
    const sliding = setInterval(() => document.hidden || reloadOverview(), SLIDE_MS);
    signal.addEventListener("abort", () => clearInterval(sliding));

    function reload() {
      summary.hidden = chosen.hasSubject();
      player.rewind();
      reloadOverview();
      list.restart();
    }
  },
};

/** It follows the newest calls until the person pauses it or asks for older ones. */
function timeline(chosen, follow, onCall) {
  const rows = recordTable(() =>
    chosen.isNarrowed()
      ? empty("search", "No calls match", "Widen the period, or clear a filter.")
      : empty("activity", "No calls in this period", "New calls appear here as they are made."),
  );
  const older = h("footer", { hidden: true }, button("Show older", showOlder));
  const pausing = button("", () => (isPaused ? restart() : pause(true)), "small");
  let shown = [];
  let seen = null;
  let isPaused = false;
  let restarts = 0; // so that an answer for earlier filters is dropped

  function pause(state) {
    isPaused = state;
    fill(pausing, state ? [icon("play"), "Follow"] : [h("span.dot.good.beating"), "Live"]);
    pausing.title = state ? "Follow new calls again" : "Pause the list";
  }

  function show(entries, added) {
    shown = entries;
    rows.show(entries);
    older.hidden = added < PAGE;
  }

  async function showOlder() {
    pause(true);
    const last = shown.at(-1);
    const more = await ask("activity/timeline", {
      filters: chosen.forTimeline(),
      after: [last.time, last.id],
      limit: PAGE,
    });
    show([...shown, ...more], more.length);
  }

  const reload = follow({
    parts: ["trail"],
    rest: 300,
    load: async () => ({
      restarts,
      entries: await ask("activity/timeline", { filters: chosen.forTimeline(), limit: PAGE }),
    }),
    show({ entries, ...load }) {
      if (load.restarts !== restarts) return;
      entries.filter((entry) => entry.kind === "call" && seen && !seen.has(entry.id)).forEach(onCall);
      seen = new Set(entries.map((entry) => entry.id));
      if (!isPaused) show(entries, entries.length);
    },
  });

  function restart() {
    restarts += 1;
    seen = null;
    pause(false);
    reload();
  }

  pause(false);
  return { element: card("Timeline", pausing, rows.element, older), restart };
}

const legend = () =>
  [
    ["calls", "Calls"],
    ["refused", "Refused"],
    ["median", "Median"],
    ["slow", "95th"],
  ].map(([kind, label]) => h("small.muted.legend", h(`span.swatch.${kind}`), label));

const tile = (element, label, value, note, tone = "") =>
  fill(element, h("small.muted", label), h(`strong.${tone}`, value), h("small.muted", note));

function showTotals(tiles, { slices, sample, median, slow }) {
  const [calls, refused] = ["calls", "refused"].map((name) => slices.reduce((sum, slice) => sum + slice[name], 0));
  tile(
    tiles.calls,
    "Calls",
    brief(calls),
    `from ${counted(new Set(sample.map((call) => call.caller)).size, "caller")}`,
  );
  tile(
    tiles.refused,
    "Held or refused",
    brief(refused),
    calls ? `${((100 * refused) / calls).toFixed(1)}% of calls` : "of no calls",
  );
  tile(
    tiles.speed,
    "Median latency",
    milliseconds(median),
    slow == null ? "nothing has run" : `95% within ${milliseconds(slow)}`,
  );
}

function showTokens(element, { listed, full }) {
  const note = full > listed ? `${brief(listed)} listed, not ${brief(full)}` : "every tool is listed";
  tile(element, "Tokens saved a turn", full > listed ? `≈${brief(full - listed)}` : "0", note);
}

function showChain(element, faults, chain) {
  const again = button("Recheck", () => ask("activity/verify"), "linked");
  const note = chain.time ? [relative(chain.time), " · ", again] : "reading every record";
  tile(element, "Audit chain", CHAIN[chain.state], note, { intact: "good", broken: "bad" }[chain.state]);
  element.title = chain.records == null ? "" : counted(chain.records, "record");
  fill(
    faults,
    chain.faults?.length > 0 &&
      notice(
        "bad",
        h("strong", "The audit chain does not verify."),
        h(
          "ul",
          chain.faults.map((fault) => h("li", fault)),
        ),
      ),
  );
}

function askExport(filters) {
  const content = [
    h("p", "What the timeline's period and filters select, newest first, with one JSON object on each line."),
    checkbox("Anonymise: number the callers, servers and tools, and drop all text", "anonymise"),
  ];
  return formDialog("Export as NDJSON", content, {
    verb: "Download",
    async submit({ anonymise }) {
      const href = URL.createObjectURL(await (await send("activity/export", { filters, anonymise })).blob());
      h("a", { href, download: `pcmcp-activity${anonymise ? "-anonymised" : ""}.ndjson` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    },
  });
}
