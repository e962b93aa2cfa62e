// Shows the page that the address names: `#/PAGE?PARAMETERS`.

import { fill, h } from "./dom.js";
import activity from "./pages/activity.js";
import approvals from "./pages/approvals.js";
import grants from "./pages/grants.js";
import macros from "./pages/macros.js";
import secrets from "./pages/secrets.js";
import servers from "./pages/servers.js";
import sites from "./pages/sites.js";
import toggles from "./pages/toggles.js";
import { notice } from "./parts/widgets.js";
import { connect, follow, pulse, watch } from "./pulse.js";
import { buildShell } from "./shell.js";

const PAGES = [approvals, activity, servers, grants, secrets, toggles, macros, sites];
const PATIENCE_MS = 400;

const shell = buildShell(PAGES);
let leaving = new AbortController();
let current;

function route() {
  const [name, query] = location.hash.slice(2).split("?");
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  current = PAGES.find((page) => page.name === name) ?? approvals;

  const { signal } = leaving;
  const [actions, problem, body] = [h(".actions"), h(".problem"), h(".stack")];
  const slow = setTimeout(() => fill(problem, h("p.muted", "Loading…")), PATIENCE_MS);
  const fail = (error) => {
    clearTimeout(slow);
    fill(problem, error && pulse.link === "live" && notice("bad", error.message));
  };
  const heading = h("header.heading", h("", h("h1", current.title), h("p.muted", current.lead)), actions);
  fill(shell.main, heading, problem, body);
  shell.mark(current);
  retitle();
  current.open({
    body,
    actions,
    signal,
    parameters: new URLSearchParams(query),
    follow: (options) => follow({ signal, fail, ...options }),
  });
}

// The title ends the same on every page, since the desktop child knows this window by it, and keeps out.
function retitle() {
  const mark = pulse.stopped ? "Stopped · " : pulse.pending.length ? `(${pulse.pending.length}) ` : "";
  document.title = `${mark}${current.title} · PCMCP console`;
}

addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  shell.main.focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const search = shell.main.querySelector("input[type=search]");
  if (/^[1-9]$/.test(event.key) && PAGES[event.key - 1]) location.hash = `/${PAGES[event.key - 1].name}`;
  else if (event.key === "/" && search) search.focus();
  else return;
  event.preventDefault();
});

route();
watch(["pending", "stopped"], retitle);
connect();
