"""The console in real Chromium, beside a real gateway."""

import json
import re

import pytest

from tests.console.conftest import MARKUP, TOOLS
from tests.gate.rig import INJECTION, Host, code, events, patched
from tests.support.site import PASSWORD, text, tool, wait_until
from tests.support.web_server import Reply, WebServer

expect = pytest.importorskip("playwright.sync_api", reason="needs the `browser` extra").expect

PAGES = ("approvals", "activity", "servers", "grants", "secrets", "toggles", "macros", "sites")
_NOTICE_LIGHT = """() => {
    const looking = setInterval(() => {
        window.lit = document.querySelector(".node")?.getAnimations().length > 0;
        if (window.lit) clearInterval(looking);
    }, 20);
}"""

_STAYS_LIT_WHEN_REDRAWN = """async () => {
    const { map } = await import("/js/parts/map.js");
    const drawn = map(() => {}, new AbortController().signal);
    const call = { caller: "cursor", tool: "other:get", status: "ok", weight: 1 };
    document.body.append(drawn.element);
    drawn.show([call]);
    drawn.light(call);
    drawn.show([call, call]);
    const lit = [...drawn.element.querySelectorAll(".node")].map((box) => box.getAnimations().length);
    drawn.element.remove();
    return String(lit) === "1,1,1";
}"""

_NOTICE_NOTIFICATIONS = """() => {
    document.hasFocus = () => false;
    window.Notification = class extends Notification {
        constructor(...given) {
            window.raised = super(...given);
        }
    };
}"""


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def row(page, words):
    return page.locator("main tbody tr").filter(has_text=words)


def send(scene, name, **arguments):
    """Begins a call, and returns a function that waits for its result."""
    request = scene.host.begin("tools/call", name=name, arguments=arguments)
    return lambda: scene.host.response(request)


def test_a_held_call_waits_is_approved_on_the_page_and_then_runs(scene, visit):
    page = visit("approvals")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    result = send(scene, "notes:add", text="milk", count=2**60 + 1)
    card = page.get_by_role("article")
    for words in ("cursor wants to make a change with notes:add", "milk", str(2**60 + 1), "It needs notes.write"):
        expect(card).to_contain_text(words)
    expect(page).to_have_title("(1) Approvals · PCMCP console")
    assert not scene.site.received()

    press(card, "Approve once")
    assert json.loads(text(result())) == {"tool": "add", "arguments": {"text": "milk", "count": 2**60 + 1}}
    expect(row(page, "notes:add")).to_contain_text("ran")


def test_a_denied_call_is_told_so_and_a_destructive_one_has_no_standing_approval(scene, visit):
    page, result = visit("approvals"), send(scene, "notes:zap")
    expect(page.get_by_role("article").get_by_role("button")).to_have_text(["Approve once", "Deny"])
    press(page, "Deny")
    assert code(result()) == "denied"
    assert "zap" not in [call["tool"] for call in scene.site.received()]


def test_one_press_approves_the_whole_server(scene, visit):
    page, result = visit("approvals"), send(scene, "notes:add", text="eggs")
    press(page, "Whole server for an hour")
    assert code(result()) == code(scene.host.call("notes:edit", {"turn": 0})) == "ok"

    (grant,) = scene.site.json("grants")
    assert (grant["capability"], grant["scope"]) == ("notes.write", "any call")
    scene.site.run("revoke", grant["id"])


def test_an_hour_makes_a_grant_which_a_call_leads_to_and_the_page_revokes(scene, visit):
    page, result = visit("approvals"), send(scene, "notes:edit", turn=1)
    press(page, "For an hour")
    assert code(result()) == code(scene.host.call("notes:edit", {"turn": 2})) == "ok"

    press(row(visit("activity"), "turn: 2"), "notes:edit")
    page.get_by_role("dialog").get_by_role("link", name=re.compile("^g-")).click()
    expect(page.locator("tr.chosen")).to_contain_text("ends in")
    press(page.locator("tr.chosen"), "Revoke")
    expect(page.locator("tr.chosen")).to_contain_text("revoked")
    expect(page.locator("tr.chosen")).to_be_focused()
    assert scene.site.json("grants") == []


def test_long_arguments_must_be_shown_before_they_can_be_approved(scene, visit):
    page, result = visit("approvals"), send(scene, "notes:add", text="word " * 5000 + "the end")
    card = page.get_by_role("article")
    expect(card.get_by_role("button")).to_have_text([re.compile("^Show all"), "Deny"])
    card.get_by_text("Show all").click()
    expect(card).to_contain_text("the end")
    press(card, "Approve once")
    assert code(result()) == "ok"


def test_markup_in_a_name_a_description_arguments_and_a_log_shows_as_text(scene, visit):
    def shows_only_text(where):
        expect(where).to_contain_text(MARKUP)
        assert where.locator("img, script, b, i").count() == 0

    page, result = visit("approvals"), send(scene, "notes:<i>tag</i>", **{"<b>key</b>": f"{MARKUP}\u202e"})
    card = page.get_by_role("article")
    shows_only_text(card.locator("q"))
    shows_only_text(card.locator("dl"))
    expect(card).to_contain_text("notes:<i>tag</i>")
    expect(card.locator("dd")).to_contain_text(r"\u{202e}")
    press(card, "Deny")
    result()

    shows_only_text(row(visit("activity"), "notes:<i>tag</i>"))
    shows_only_text(row(visit("servers"), "notes:<i>tag</i>"))
    (scene.site.home / "logs").mkdir(exist_ok=True)
    (scene.site.home / "logs" / "notes.log").write_text(MARKUP)
    press(row(page, "6 tools").filter(has_text="notes"), "Log")
    shows_only_text(page.get_by_role("dialog").locator("pre"))
    assert page.evaluate("window.ran") is None


def test_a_pasted_phrase_is_rejected_and_a_typed_one_loosens(scene, visit):
    name, phrase = "pcmcp.allow_destructive", "let agents destroy without asking"
    page = visit("toggles")
    press(row(page, name), "Loosen…")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("dd")).to_have_count(5)
    dialog.get_by_label("Operator password").fill(PASSWORD)
    field = dialog.get_by_label("Type this phrase")

    page.evaluate("phrase => navigator.clipboard.writeText(phrase)", phrase)
    field.press("ControlOrMeta+v")
    expect(field).to_have_value(phrase)
    field.press_sequentially(" " * len(phrase))  # typing around a paste does not make up for it
    press(dialog, "Loosen")
    expect(dialog).to_contain_text("The phrase was pasted")

    field.clear()
    field.press_sequentially(phrase)
    dialog.get_by_label("Operator password").fill("a guess")
    press(dialog, "Loosen")
    expect(dialog).to_contain_text("Wrong password")
    dialog.get_by_label("Operator password").fill(PASSWORD)
    press(dialog, "Loosen")
    expect(row(page, name)).to_contain_text("loosened")
    press(row(page, name), "Tighten")
    expect(row(page, name)).to_contain_text("restrictive")
    assert [event["action"] for event in events(scene.site, "toggle")] == [
        "refused",
        "refused",
        "loosened",
        "tightened",
    ]


def test_a_routine_is_proposed_edited_and_approved_and_its_steps_lead_to_their_run(scene, visit):
    for topic in ("apples", "pears", "plums", "figs"):
        scene.host.call("notes:find", {"topic": topic})
        scene.host.call("notes:get", {"topic": topic})
    assert json.loads(text(scene.host.call("automcp:macro_list")))["proposals"]
    page = visit("macros")
    card = page.get_by_role("article").filter(has_text="notes:find")
    expect(card).to_contain_text("4 times in 1 session of cursor")
    press(card, "Review and approve")
    editor = page.get_by_label("Definition")
    proposed = editor.input_value()
    editor.fill(proposed.replace("notes:get", "notes:nothing"))
    expect(page.get_by_role("dialog").locator(".notice")).to_contain_text("notes:nothing")
    editor.fill(re.sub("(?m)^name: .*", "name: look_up", proposed))
    press(page, "Approve")
    expect(row(page, "look_up")).to_contain_text("notes:find → notes:get")

    assert code(scene.host.call("automcp:look_up", {"topic": "limes"})) == "ok"
    assert scene.site.received()[-2:] == [{"tool": name, "arguments": {"topic": "limes"}} for name in ("find", "get")]
    press(visit("activity").locator("tbody"), "automcp:look_up")
    expect(page.get_by_role("dialog").locator("tbody tr")).to_contain_text(["notes:find", "notes:get"])
    page.get_by_role("dialog").get_by_role("link", name=re.compile("^r-")).click()
    expect(page.get_by_role("dialog", name="A run of look_up")).to_contain_text("done")


def test_a_held_run_s_step_is_approved_in_place_and_the_run_resumed(scene, visit):
    page = visit("macros")
    macro = {"steps": [{"tool": "notes:add", "args": {"text": "a step"}}]}
    press(page, "Write one")
    page.get_by_label("Definition").fill(json.dumps({"name": "jot", "description": "Adds a note."} | macro))
    press(page, "Approve")
    expect(row(page, "jot")).to_be_visible()
    impatient = patched("import pcmcp.gate.asking as asking; asking.ANSWER_SECONDS = 0")
    with Host(command=[*impatient, "serve"]) as host:
        assert code(host.greet().call("automcp:jot")) == "approval_required"

    visit("approvals")
    press(visit("macros"), "jot")
    press(page.get_by_role("dialog"), "Approve once")
    expect(page.get_by_role("dialog").get_by_role("article")).to_have_count(0)
    press(page.get_by_role("dialog"), "Resume")
    expect(page.get_by_role("dialog", name="A run of jot").locator("dl.facts")).to_contain_text("done")
    assert scene.site.received()[-1] == {"tool": "add", "arguments": {"text": "a step"}}


def test_a_caller_that_read_injected_instructions_is_named_and_cleared(scene, visit):
    page = visit("approvals")
    scene.host.call("notes:get", {"reply": INJECTION})
    expect(page.locator("main .notice")).to_contain_text("cursor needs approvals")
    press(page, "Clear")
    press(page.get_by_role("dialog"), "Clear")
    expect(page.locator("main .notice")).to_have_count(0)
    assert [event["cleared"] for event in events(scene.site, "clearing")] == ["cursor"]


def test_a_page_in_the_background_raises_a_notification_that_tells_nothing_and_leads_to_the_call(scene, visit):
    page = visit("grants")
    page.context.grant_permissions(["notifications"])
    page.evaluate(_NOTICE_NOTIFICATIONS)
    result = send(scene, "notes:add", text="private")
    told = wait_until(lambda: page.evaluate("window.raised && [raised.title, raised.body]"))
    assert told == ["A call is waiting for you", ""]
    page.evaluate("delete document.hasFocus; raised.dispatchEvent(new Event('click'))")
    press(page.get_by_role("article").filter(has_text="private"), "Deny")
    result()


def test_the_kill_switch_stops_every_gateway_until_it_is_lifted(scene, visit):
    page = visit("secrets")
    page.get_by_role("button", name="Stop all calls").press("Enter")
    expect(page.get_by_role("button", name="Resume calls")).to_be_focused()
    expect(page.get_by_text("The kill switch is on.")).to_be_visible()
    assert code(scene.host.call("notes:get")) == "kill_switch"
    press(page, "Resume calls")
    press(page, "Resume")
    expect(page.get_by_text("The kill switch is on.")).to_be_hidden()
    assert code(scene.host.call("notes:get")) == "ok"


def test_a_call_joins_the_timeline_and_lights_the_map_and_can_be_replayed_and_exported(scene, visit):
    scene.host.call("other:get", {"my plan": "first"})
    page = visit("activity?tool=other:*")
    expect(page.locator("main tbody tr")).to_have_count(1)
    expect(page.locator(".node")).to_have_text(["cursor1", "other1", "get1"])
    page.evaluate(_NOTICE_LIGHT)
    scene.host.call("other:get", {"my plan": "second"})
    expect(page.locator("main tbody tr")).to_contain_text(["second", "first"])
    wait_until(lambda: page.evaluate("window.lit"))
    assert page.evaluate(_STAYS_LIT_WHEN_REDRAWN)
    expect(page.locator(".tile").first).to_contain_text("Calls2")
    expect(page.locator(".tile").nth(3)).to_contain_text("≈")
    expect(page.locator(".tile").last).to_contain_text("Intact")
    press(page, "Replay")
    expect(page.locator(".replay")).to_contain_text("cursor → other:get")

    press(page, "Export")
    page.get_by_label("Anonymise").check()
    with page.expect_download() as download:
        press(page, "Download")
    exported = download.value.path().read_text()
    assert [json.loads(line)["tool"] for line in exported.splitlines()] == ["server-1:tool-1"] * 2
    assert not re.search("cursor|other|my plan|first", exported)


def test_a_tool_is_tried_through_the_gate_and_approved_in_place(scene, visit):
    page = visit("servers")
    expect(row(page, "other:get")).to_contain_text("listed as other__get")
    page.get_by_label("Search the tools").fill("reading notes")
    expect(page.get_by_text("No tool matches")).to_be_visible()
    press(page, "Search as an agent")
    expect(row(page, "Read a note.")).to_be_visible()
    page.get_by_label("Search the tools").fill("notes: add")
    press(page, "notes:add")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("text string").fill('say "hi"')
    dialog.get_by_label("count integer").fill(str(2**60 + 1))
    press(dialog, "Call it")
    press(dialog, "Approve once")
    expect(dialog).to_contain_text("It ran")
    assert scene.site.received()[-1]["arguments"] == {"text": 'say "hi"', "count": 2**60 + 1}


def test_a_changed_tool_is_shown_as_a_diff_and_trusted(scene, visit):
    changed = tool("find", "read", inputSchema={"type": "object", "properties": {"sidenote": {}}})
    scene.site.echo(*(changed if each["name"] == "find" else each for each in TOOLS))
    scene.site.run("status", "--refresh")
    page = visit("servers")
    find = page.get_by_role("row", name=re.compile("^notes:find"))
    expect(page.locator(".diff .added").filter(has_text="sidenote")).to_be_visible()
    expect(find).to_contain_text("quarantined")
    press(page, "Trust notes")
    press(page, "Trust")
    expect(find).not_to_contain_text("quarantined")
    assert "Nothing is waiting" in scene.site.run("trust", "--dry-run").stdout


def test_a_secret_is_stored_and_bound_and_never_comes_back(scene, visit):
    value, page = "line one of the key\nline two", visit("secrets")
    press(page, "New secret")
    page.get_by_label("Name").fill("deploy_key")
    page.get_by_label("Value").fill(value)
    press(page, "Store")
    press(row(page, "deploy_key"), "Bind")
    page.get_by_label("Tools").fill("notes:get")
    page.get_by_label("Argument").fill("key")
    press(page.get_by_role("dialog"), "Bind")
    expect(row(page, "deploy_key")).to_contain_text("key of notes:get")
    scene.host.call("notes:get", {"key": "${secret:deploy_key}"})
    assert scene.site.received()[-1]["arguments"] == {"key": value}

    row(page, "deploy_key").get_by_role("link", name="History").click()
    expect(row(page, "unsealing").first).to_be_visible()
    assert "line one" not in page.content()


def test_a_grant_s_form_explains_a_slip_and_keeps_what_was_written(scene, visit):
    page = visit("grants")
    press(page, "New grant")
    page.get_by_label("Capability").fill("other.write")
    page.get_by_label("Tools").fill("add_*")
    page.get_by_label("Rate").fill("fast")
    press(page, "Grant")
    expect(page.get_by_role("dialog")).to_contain_text("Rate: expected a rate above zero")
    page.get_by_label("Rate").fill("5/h")
    press(page, "Grant")
    expect(row(page, "other.write")).to_contain_text("calls to other:add_*")
    expect(row(page, "other.write")).to_contain_text("at most 5/1h")


def test_a_site_is_added_and_removed_with_a_caller_s_own_forms_but_the_console_is_no_site(scene, visit):
    page = visit("sites")
    start = "<title>Wiki</title><form action=/s><input name=q><button>Search</button></form>"
    inside = Reply("<form method=post><input name=t><button>Post</button></form>", headers={"Set-Cookie": "s=1"})
    with WebServer({"/": start, "/in": inside}) as wiki:
        press(page, "Add a site")
        page.get_by_label("private network").check()
        page.get_by_label("Name").fill("wiki")
        page.get_by_label("Address", exact=True).fill(scene.console.origin)
        press(page, "Add")
        expect(page.get_by_role("dialog")).to_contain_text("is PCMCP's console")
        page.get_by_label("Address", exact=True).fill(wiki.origin)
        press(page, "Add")
        expect(row(page, "Wiki")).to_contain_text("2 tools")

        result = send(scene, "autowebmcp:wiki_navigate", url="/in")
        press(visit("approvals"), "Approve once")
        assert code(result()) == "ok"
    expect(row(visit("servers"), "wiki_post")).to_contain_text("only for cursor")
    press(page, "autowebmcp:wiki_post")
    expect(page.get_by_role("dialog")).to_contain_text("the console cannot try it")
    expect(row(visit("sites"), "Wiki")).to_contain_text("1 for cursor")
    press(row(page, "Wiki"), "Remove")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_text("No sites")).to_be_visible()


def test_every_page_is_a_key_away_has_the_kill_switch_and_fits_a_phone(visit):
    page = visit("approvals")
    page.set_viewport_size({"width": 360, "height": 700})
    for number, name in list(enumerate(PAGES, 1))[::-1]:
        with page.expect_response(re.compile(f"/api/{name}/")):
            page.keyboard.press(str(number))
        expect(page.locator("main .card:visible").first).to_be_visible()
        expect(page).to_have_title(re.compile("PCMCP console$"))
        expect(page.get_by_role("button", name="Stop all calls")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    page.set_viewport_size({"width": 1280, "height": 720})


def test_a_browser_with_no_login_and_a_page_of_another_origin_are_refused(scene, visit, browser):
    with browser.new_context() as stranger:
        tab = stranger.new_page()
        assert [tab.goto(url).status for url in (scene.console.origin, scene.console.link)] == [401, 401]
        expect(tab.get_by_role("heading")).to_have_text("This console is locked")

    # Another port of this machine is the same site, so the browser sends the cookie along.
    form = f'<form method=post action="{scene.console.origin}/api/shell/stop"><button>Go</button></form>'
    with WebServer({"/": form}) as neighbour, visit("approvals").context.new_page() as tab:
        tab.goto(neighbour.origin)
        with tab.expect_response(re.compile("/api/")) as answer:
            press(tab, "Go")
        assert answer.value.status == 403
    assert not (scene.site.home / "STOP").exists()
