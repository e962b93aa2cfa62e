import { ask } from "../api.js";
import { fill, h, keyed } from "../dom.js";
import { counted, sentence } from "../format.js";
import { confirm, dialog, select } from "../parts/dialogs.js";
import { openTool } from "../parts/tool.js";
import { badge, button, card, code, effectBadge, empty, notice, table, toast, toolName } from "../parts/widgets.js";

const PAGE = 100;
const STATES = { running: "good", ready: "", failed: "bad" };
const ALLOWS = { none: "asks for every call", read: "reads freely", write: "reads and writes freely" };
const COLUMNS = { Server: "named", State: "snug", Access: "wide", Tools: "snug", Actions: "end" };
const CHANGES = { structure: ["quarantined", "bad"], prose: ["new text", "warn"], added: ["new", "warn"] };
const EFFECTS = [
  ["", "Any effect"],
  ["read", "read"],
  ["write", "write"],
  ["destructive", "destructive"],
];

export default {
  name: "servers",
  title: "Servers",
  lead: "What stands behind the gateway, and what each tool may do.",
  count: "unreviewed",

  open({ body, parameters, follow }) {
    const [problems, reviews] = [h(".stack"), h(".stack")];
    const tools = toolList();
    const rows = table(COLUMNS, (server) => serverCells(server, tools.search), { whenEmpty: () => null });
    fill(body, problems, reviews, h(".card", rows.element), tools.element);
    if (parameters.has("tool")) openTool(parameters.get("tool")).catch((error) => toast(error.message, "bad"));
    if (parameters.has("search")) tools.search(parameters.get("search"));

    follow({
      parts: ["servers"],
      rest: 500,
      load: () => ask("servers/listing"),
      show(listing) {
        const own = listing.servers.filter((server) => !server.is_builtin);
        const advice = [
          "Bring a host's over with ",
          h("code", "pcmcp init"),
          ", or add one with ",
          h("code", "pcmcp add"),
          ".",
        ];
        fill(
          problems,
          listing.config_problems.map((problem) => notice("warn", `${problem} The last good config stays in force.`)),
          !own.length &&
            !listing.elsewhere.length &&
            h(".card", empty("servers", "No servers of your own yet", advice)),
        );
        keyed(reviews, listing.reviews, reviewCard);
        const builtins = listing.servers.filter((server) => server.is_builtin);
        rows.show([...own, ...listing.elsewhere, ...builtins]);
        tools.show(listing.tools);
      },
    });
  },
};

function serverCells(server, search) {
  const logButton = button("Log", () => openLog(server.name), "small");
  if (server.config) {
    const advice = ["From another config. For its tools, run ", h("code", `pcmcp console --config ${server.config}`)];
    return [h("strong", server.name), badge("running", "good"), h(".muted", advice), null, logButton];
  }
  const check = button(
    "Check",
    async () => {
      const problem = await ask("servers/check", { name: server.name });
      toast(problem ? `${server.name}: ${problem}` : `${server.name} is working.`, problem ? "bad" : "good");
    },
    "small",
  );
  return [
    h("strong", server.name),
    server.is_builtin ? badge("built in") : badge(server.state, STATES[server.state]),
    [
      h(".muted", ALLOWS[server.allow], server.status && ` · ${server.status}`),
      server.problems.map((problem) => h("", h("small.bad", sentence(problem)))),
    ],
    button(counted(server.tools, "tool"), () => search(`${server.name}:`), "linked"),
    [!server.is_builtin && check, logButton],
  ];
}

async function openLog(name) {
  const view = code("");
  async function load() {
    fill(view, (await ask("servers/log", { name })) || "It has written nothing.");
    view.scrollTop = view.scrollHeight;
  }
  dialog(`The log of ${name}`, [view, h("", button("Refresh", load))], "sheet.log");
  await load();
}

function reviewCard({ subject, digest, differences }) {
  const line = (text) => h(`span.${{ "+": "added", "-": "removed", "@": "muted" }[text[0]] ?? ""}`, text, "\n");
  const trust = button(
    `Trust ${subject}`,
    async () => {
      if (!(await confirm(`Trust ${subject}?`, "Agents will see and use all of it as it is shown here.", "Trust")))
        return;
      await ask("servers/accept", { subject, digest });
      toast("Trusted.");
    },
    "primary",
  );
  const shown = differences.map(({ heading, lines }) => [
    h("h3", heading),
    h("pre.diff", { tabindex: 0 }, lines.map(line)),
  ]);
  return h(
    "section.card.review",
    h("header", h("h2", `${subject} has ${counted(differences.length, "change")} to review`)),
    h(".stack", shown),
    h("footer", trust, h("small.muted", "Until then, what you trusted before stays in force.")),
  );
}

function toolList() {
  const query = h("input", {
    type: "search",
    placeholder: "Search the tools",
    "aria-label": "Search the tools",
    oninput: restart,
  });
  const effect = select(EFFECTS, { "aria-label": "Effect", onchange: restart });
  const rows = table({ Tool: "named", Effect: "snug", Description: "wide.clipped.muted", Notes: "end" }, cells, {
    whenEmpty: () => empty("search", "No tool matches these words", "“Search as an agent” also looks by meaning."),
  });
  const more = h(
    "footer",
    { hidden: true },
    button("Show more", () => {
      limit += PAGE;
      draw();
    }),
  );
  let [all, found, limit] = [[], null, PAGE];

  function restart() {
    [found, limit] = [null, PAGE];
    draw();
  }

  function draw() {
    const words = query.value.toLowerCase().split(/\s+/);
    const fits = (tool) =>
      words.every((word) =>
        word.endsWith(":")
          ? tool.id.toLowerCase().startsWith(word)
          : `${tool.id} ${tool.description}`.toLowerCase().includes(word),
      );
    const matches = found ? found.flatMap((id) => all.filter((tool) => tool.id === id)) : all.filter(fits);
    const wanted = matches.filter((tool) => !effect.value || tool.effect === effect.value);
    rows.show(wanted.slice(0, limit));
    more.hidden = wanted.length <= limit;
  }

  async function find() {
    const { is_error, text } = await ask("servers/call", {
      name: "uimcp:tools_find",
      arguments: JSON.stringify({ query: query.value, limit: 10 }),
    });
    if (is_error) throw new Error(JSON.parse(text).message);
    found = JSON.parse(text).tools.map((tool) => tool.name);
    draw();
  }

  const element = card("Tools", [query, effect, button("Search as an agent", find)], rows.element, more);
  return {
    element,
    show(tools) {
      all = tools;
      draw();
    },
    search(text) {
      query.value = text;
      restart();
      element.scrollIntoView({ block: "start", behavior: "smooth" });
    },
  };
}

const cells = (tool) => [
  button(toolName(tool.id), () => openTool(tool.id), "opener"),
  effectBadge(tool.effect),
  tool.description,
  [
    tool.change && badge(...CHANGES[tool.change]),
    tool.collides_with &&
      Object.assign(badge(`listed as ${tool.listed_as}`, "warn"), {
        title: `Its name collides with ${tool.collides_with}`,
      }),
    tool.owners.length > 0 &&
      badge(`only for ${tool.owners.length > 1 ? counted(tool.owners.length, "caller") : tool.owners[0]}`, "info"),
    tool.tier !== "summoned" && badge(tool.tier),
  ],
];
