// What surrounds every page: the navigation, the kill switch, and word of anything that needs the person.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import { confirm } from "./parts/dialogs.js";
import { button, iconButton, notice, toast } from "./parts/widgets.js";
import { watch } from "./pulse.js";

const THEMES = ["system", "light", "dark"];
const LINKS = {
  lost: ["The console is not running, so this page is out of date. Start it again with ", h("code", "pcmcp console")],
  locked: ["This browser is not logged in. For a new link, run ", h("code", "pcmcp console")],
};

export function buildShell(pages) {
  const main = h("main", { tabindex: -1 });
  const links = pages.map(navigationLink);
  document.body.append(
    button("Skip to the page", () => main.focus(), "skip"),
    h(
      "aside.side",
      h(".brand", h("img", { src: "/icon.svg", alt: "" }), h("strong", "PCMCP"), h("span.muted", "console")),
      h("nav", { "aria-label": "Pages" }, links),
      killSwitch(),
      h(".foot", health(), h(".tools", notifier(), themeButton(), iconButton("power", "Quit the console", quit))),
    ),
    h(".content", banners(), main),
    h(".toasts", { role: "status", popover: "manual" }),
  );
  const mark = (current) =>
    links.forEach((link, index) => (link.ariaCurrent = pages[index] === current ? "page" : null));
  return { main, mark };
}

function navigationLink(page, index) {
  const count = h("span.count");
  if (page.count) watch([page.count], (pulse) => fill(count, (pulse[page.count]?.length ?? pulse[page.count]) || ""));
  const attributes = {
    href: `#/${page.name}`,
    "aria-keyshortcuts": index + 1,
    "data-page": page.name,
    title: page.title,
  };
  return h(
    "a",
    attributes,
    icon(page.name),
    h("span", page.title),
    count,
    h("kbd", { "aria-hidden": "true" }, index + 1),
  );
}

function killSwitch() {
  const holder = h(".kill");
  const stop = button([icon("stop"), "Stop all calls"], () => ask("shell/stop"), "danger");
  const resume = button([icon("play"), "Resume calls"], async () => {
    if (await confirm("Let calls run again?", "Every gateway will take calls from its agents again.", "Resume")) {
      await ask("shell/resume");
    }
  });
  watch(["stopped"], ({ stopped }) => {
    const hadFocus = holder.contains(document.activeElement);
    fill(holder, stopped ? resume : stop);
    if (hadFocus) holder.firstChild.focus();
  });
  return holder;
}

function health() {
  const line = h(".health");
  watch(["link", "gateways", "stopped"], ({ link, gateways, stopped }) => {
    const running = gateways ? ["good", counted(gateways, "gateway")] : ["", "No gateway"];
    const [tone, text] = link !== "live" ? ["", "Offline"] : stopped ? ["bad", "Stopped"] : running;
    fill(line, h(`span.dot.${tone}`), text);
  });
  return line;
}

function banners() {
  const holder = h(".banners", { role: "alert" });
  watch(["link", "stopped", "fault"], ({ link, stopped, fault }) =>
    fill(
      holder,
      link in LINKS && notice("warn", LINKS[link]),
      fault && notice("bad", fault),
      stopped && notice("bad", h("strong", "The kill switch is on."), " Every gateway refuses every call."),
    ),
  );
  return holder;
}

function themeButton() {
  const apply = (theme) => (document.documentElement.dataset.theme = theme);
  apply(localStorage.getItem("theme") ?? THEMES[0]);
  return iconButton("theme", "Change the theme", () => {
    const theme = apply(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
    localStorage.setItem("theme", theme);
    toast(`Theme: ${theme}`);
  });
}

/** A notification holds nothing of the call, since others may see the screen. */
function notifier() {
  let known = [];
  let shown;
  watch(["pending"], ({ pending }) => {
    const isNews = pending.some((id) => !known.includes(id));
    known = pending;
    if (!pending.length) shown?.close();
    if (!isNews) return;
    if (document.hasFocus()) {
      if (!document.querySelector(".approvals, dialog")) {
        toast(["A call is waiting for you. ", h("a", { href: "#/approvals" }, "See it")]);
      }
    } else if (globalThis.Notification?.permission === "granted") {
      shown = new Notification("A call is waiting for you", { tag: "approval", renotify: true });
      shown.onclick = () => {
        focus();
        location.hash = "/approvals";
      };
    }
  });
  if (globalThis.Notification?.permission !== "default") return null;
  const bell = iconButton("bell", "Notify me when a call is held", async () => {
    bell.hidden = (await Notification.requestPermission()) !== "default";
  });
  return bell;
}

async function quit() {
  if (await confirm("Quit the console?", "The gateways go on, and held calls no longer wait for you.", "Quit")) {
    await ask("shell/close");
  }
}
