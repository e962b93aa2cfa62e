# ruff: noqa: E501  (a reply reads best on one line)
"""The conventions in docs/parser.md, on replies beyond the supplied cases."""

import pytest

from pcmcp.lenient import parse, render_call
from pcmcp.lenient.dialects import BY_NAME, REASONING, RESULTS
from tests.lenient.replies import TOOLS, collapsed, read, strict

READ = ("read_file", {"path": "a"})
LIST = ("list_services", {})
JSON = '{"name": "read_file", "arguments": {"path": "a"}}'
HERMES = f"<tool_call>{JSON}</tool_call>"
M3 = "]<]minimax[>["
MARKED = sorted(BY_NAME.keys() - {"bare_json", "pythonic"})


def calls(reply):
    return strict([(call.name, call.arguments) for call in reply.calls])


def wrote(content):
    return ("write_file", {"path": "a", "content": content})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"<tool_call>[{JSON}, {JSON}]", [READ, READ]),
        (f"<|tool_call|>{JSON}", [READ]),
        (f'[TOOL_CALLS] [{JSON[:-1]}, "id": "abc123def"}},]</s>', [READ]),
        ('[TOOL_CALLS]read_file[CALL_ID]a1B2c3D4e[ARGS]{"path": "a"}[TOOL_CALLS]list_services[ARGS]{}', [READ, LIST]),
        (f'<|python_tag|>{{\n  "type": "function",\n  {JSON[1:]}; {JSON}<|eom_id|>', [READ, READ]),
        (f"{JSON};{JSON}<|eot_id|>", [READ, READ]),
        (f"```json\n{JSON}\n```\n", [READ]),
        (f"```\n{JSON}\n```\n```json\n{JSON}\n```<|im_end|>", [READ, READ]),
        (f"```xml\n{HERMES}\n```", [READ]),
        (f"\ufeff\r\n[{JSON}]\r\n", [READ]),
        ('{"name": "list_services"}', [LIST]),
        ('{"type": "function", "function": {"name": "read_file", "arguments": "{\\"path\\": \\"a\\"}"}}', [READ]),
        ("<tool_call>{name: 'read_file', arguments: {path: 'a',},}</tool_call>", [READ]),
        (f"<tool_call>{JSON}}}</tool_call>", [READ]),
        (f"<tool_call>{JSON}", [READ]),
        (f"<tool_call>{JSON}\n{HERMES}", [READ, READ]),
        (' to=functions.read_file<|channel|>commentary json<|message|>{"path": "a"}', [READ]),
        ("<|start|>assistant to=functions.list_services<|channel|>commentary<|message|>{}<|call|>", [LIST]),
        (f"<|action_start|> <|plugin|>\n{JSON}<|action_end|>", [READ]),
        ('<|tools_prefix|>[{"read_file": {"path": "a"}}, {"list_services": {}}]<|tools_suffix|>', [READ, LIST]),
        ('<tool_call><function=read_file>{"path": "a"}</function></tool_call>', [READ]),
        ("<function=list_services></function>", [LIST]),
        ("<tool_call>list_services</tool_call><tool_call>list_services\n</tool_call>", [LIST, LIST]),
        ("<tool_call>\r\n<function=read_file>\r\n<parameter=path>\r\na\r\n</parameter>\r\n</function>", [READ]),
        ("<invoke name='list_services'/>", [LIST]),
        (
            '<｜DSML｜ calls>\n<｜DSML｜ invoke name="read_file">\n<｜DSML｜ parameter name="path" string="true">a'
            "</｜DSML｜ parameter>\n</｜DSML｜ invoke>\n</｜DSML｜ calls>",
            [READ],
        ),
        ('<||DSML||tool_calls><||DSML||invoke name="list_services"></||DSML||invoke></||DSML||tool_calls>', [LIST]),
        ("<|python_start|>[read_file(path='a'), list_services(),]<|python_end|><|eot|>", [READ, LIST]),
        ("[ReadFile(path=r'a')]", [READ]),
        ("<function_calls>read_file(path='a')\nlist_services()\n</function_calls>", [READ, LIST]),
        (
            "<tool_calls>\n<tool_call>read_file<tool_sep>\n<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
            [READ],
        ),
        ('<function name="read_file"><param name="path"><![CDATA[a]]></param></function>', [READ]),
        ("<|tool_call>call:list_services{}<tool_call|><|tool_response>", [LIST]),
        (
            '<|tool_call_begin|>functions.read-file:12<|tool_call_argument_begin|>"{\\"path\\": \\"a\\"}"<|tool_call_end|>',
            [READ],
        ),
        ('[write_file(path="a", content="""x\n"y")]\\d""")]', [wrote('x\n"y")]\\d')]),
        ("""[write_file(path="a", content='it\\'s \\x41\\u00e9')]""", [wrote("it's Aé")]),
        (
            '<|tool_call>call:write_file{path:<|"|>a<|"|>,content:<|"|>"}<tool_call|>\\n<|"|>}<tool_call|>',
            [wrote('"}<tool_call|>\\n')],
        ),
        (
            "<function=write_file><parameter=path>a</parameter><parameter=content>x</parameter> &amp; "
            f"<parameter=y>{HERMES}</parameter></function>",
            [wrote(f"x</parameter> &amp; <parameter=y>{HERMES}")],
        ),
        (
            "<seed:tool_call><function=write_file><parameter=path>a</parameter><parameter=content>\nx\n</parameter>"
            "</function>\n<function=write_file><parameter=path>a</parameter><parameter=content>\n</parameter></function>",
            [wrote("\nx\n"), wrote("\n")],
        ),
        (
            "<seed:tool_call><function=create_alert><parameter=name>null</parameter><parameter=rule>"
            "{'metric': \"it's\", 'threshold': 1e3, 'muted': False}</parameter></function></seed:tool_call>",
            [("create_alert", {"name": "null", "rule": {"metric": "it's", "threshold": 1000.0, "muted": False}})],
        ),
        (
            '^<invoke name="create_alert">^<name>7^</name>^<rule>^<metric>1^</metric>^<threshold>2^</threshold>'
            "^<windows>^</windows>^</rule>^<notify>^<item>^<team></team>^</team>^</item>^</notify>^</invoke>".replace(
                "^", M3
            ),
            [
                (
                    "create_alert",
                    {
                        "name": "7",
                        "rule": {"metric": "1", "threshold": 2, "windows": []},
                        "notify": [{"team": "</team>"}],
                    },
                )
            ],
        ),
    ],
)
def test_a_variant_is_read_and_leaves_nothing_behind(text, expected):
    reply = read(text)
    assert (calls(reply), reply.content.strip("\ufeff"), reply.flags) == (strict(expected), "", [])


@pytest.mark.parametrize("prose", ["", "Let me look.\n"])
@pytest.mark.parametrize(
    "text",
    [
        f"{JSON}\n</tool_call>",
        f"[{JSON}]</TOOLCALL>",
        '[\n {"tool_call_id": "0", "tool_name": "read_file", "parameters": {"path": "a"}}\n]<|END_ACTION|>',
        '[{"read_file": {"path": "a"}}]<|tools_suffix|>',
        "[read_file(path='a')]<|tool_call_end|>",
        "read_file\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
        'read_file[ARGS]{"path": "a"}',
        'functions.read_file:0<|tool_call_argument_begin|>{"path": "a"}<|tool_call_end|><|tool_calls_section_end|>',
        '<｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜><｜end▁of▁sentence｜>',
        'call:read_file{path:<|"|>a<|"|>}<tool_call|>',
        "call:read_file{path:<escape>a<escape>}<end_function_call>",
        '<invoke name="read_file"><parameter name="path">a</parameter></invoke>\n</minimax:tool_call>',
    ],
)
def test_a_call_counts_without_its_opener(prose, text):
    reply = read(prose + text)
    assert (calls(reply), reply.content, reply.flags) == (strict([READ]), prose, [])


@pytest.mark.parametrize("dialect", MARKED)
class TestEveryMarkedDialect:
    def test_keeps_the_prose_on_both_sides(self, dialect):
        call = render_call(*READ, dialect)
        reply = read(f"Use `x`, a stray ` and\n```sh\nls\n```\nFirst {call}\n{call}\nDone.")
        assert (calls(reply), reply.flags) == (strict([READ, READ]), [])
        assert collapsed(reply.content) == "Use `x`, a stray ` and ```sh ls ``` First Done."

    def test_ends_unclosed_reasoning(self, dialect):
        reply = read(f"<think>I need it.\n{render_call(*READ, dialect)}")
        assert (calls(reply), reply.content, reply.reasoning, reply.flags) == (strict([READ]), "", "I need it.\n", [])

    @pytest.mark.parametrize(
        "quote", ["Like so:\n```text\n{}\n```\nNot sent.", "It wrote `{}` once.", "So:\n~~~\n{}\n~~~"]
    )
    @pytest.mark.parametrize("call", [READ, LIST])
    def test_does_not_run_when_quoted(self, dialect, quote, call):
        text = quote.format(render_call(*call, dialect))
        reply = read(text)
        assert (reply.calls, reply.content, reply.flags) == ([], text, ["unparsed_tool_syntax"])

    def test_does_not_run_inside_an_invented_result(self, dialect):
        reply = read(f"{HERMES}<tool_response>\n{render_call(*LIST, dialect)}\n</tool_response>")
        assert (calls(reply), reply.content, reply.flags) == (strict([READ]), "", ["hallucinated_results"])

    def test_drops_an_unknown_name_and_keeps_its_neighbour(self, dialect):
        reply = read(render_call("read_file_fast", {"path": "a"}, dialect) + render_call(*READ, dialect))
        assert (calls(reply), reply.content, reply.flags) == (strict([READ]), "", ["unknown_tool"])


@pytest.mark.parametrize(
    "bad",
    [
        '<tool_call>{"name": "read_file"}</tool_call>',
        '<tool_call>{"name": "read_file", "path": "b"}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "b"}, "max_lines": 1}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": }}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"b"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": ["b"]}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": "b"}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "b"}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "b", "path": "c"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "C:\\new\\dir"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "\\ud800"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "b", "max_lines": NaN}}</tool_call>',
        '<tool_call>{"name": "run_shell", "arguments": {"command": "echo "hi"}}</tool_call>',
        '<tool_call>{"name": "run_shell", "arguments": {"command": "a "b" <function=list_services></function>"}}</tool_call>',
        '<tool_call>{"name": "read_file", "arguments": {"path": "b"}}, "max_lines": 1}</tool_call>',
        '<tool_call>{"name": "", "arguments": {}}</tool_call>',
        "<tool_call>{}</tool_call>",
        "<tool_call>\n</tool_call>",
        "<tool_call>\nread the file please\n</tool_call>",
        "<tool_call><arg_key>path</arg_key><arg_value>b</arg_value></tool_call>",
        "<tool_call>read_file<arg_key>path</arg_key></tool_call>",
        "<tool_call>read_file<arg_key>path</arg_key><arg_value>b</arg_value><arg_value>1</arg_value></tool_call>",
        "<tool_call>\n<function=>\n<parameter=path>\nb\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>\n<parameter=path>\nb\n</parameter>\n</tool_call>",
        "<function=read_file><parameter>b</parameter></function>",
        "<function=read_file>b</function>",
        "<function=read_file>[1]</function>",
        "<function=roll_back><parameter=service>b</parameter><parameter=steps>1+1</parameter></function>",
        '<function_calls>\n<invoke>\n<parameter name="path">b</parameter>\n</invoke>\n</function_calls>',
        '[TOOL_CALLS][ARGS]{"path": "b"}',
        '[TOOL_CALLS]read_file[ARGS]["b"]',
        "[TOOL_CALLS][17]",
        "<|channel|>commentary to=functions.read_file<|message|>the file<|call|>",
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>\n```json\n{"path": "b"}\n```<｜tool▁call▁end｜>',
        "<|tool_call>call:read_file{path:b}<tool_call|>",
        "<|tool_call>call:read_file{path:}<tool_call|>",
        "[read_file('b')]",
        "[read_file(path='b' + 'c')]",
        "[read_file(path=f'{b}')]",
        "[read_file(path=open('b').read())]",
        "<|python_start|>[read_file(**b)]<|python_end|>",
        '{"name": "read_file", "parameters": 3}',
        f'{M3}<invoke name="read_file">{M3}<path>b{M3}</path>{M3}</rule>{M3}</invoke>',
        '<function_calls>\n<invoke name="read_file">b</invoke>\n</function_calls>',
    ],
)
def test_a_call_that_needs_a_guess_is_dropped_and_the_next_stands(bad):
    reply = read(f"{bad}\n{HERMES}")
    assert (calls(reply), reply.content) == (strict([READ]), "")
    assert "malformed" in reply.flags
    assert "malformed" in read(bad).flags


@pytest.mark.parametrize(
    "text",
    [
        f'[TOOL_CALLS][{JSON}, {{"name": "roll_back", "arguments": {{"service": }}}}, {JSON}]',
        f'<TOOLCALL>[{JSON}, {JSON}, {{"arguments": {{}}}}]</TOOLCALL>',
        "[read_file(path='a'), roll_back(service=x[0]), read_file(path='a')]",
    ],
)
def test_neighbours_in_a_list_stand(text):
    reply = read(text)
    assert (calls(reply), reply.content, reply.flags) == (strict([READ, READ]), "", ["malformed"])


@pytest.mark.parametrize(
    "text",
    [
        "Calls go between <tool_call> and </tool_call> tags.",
        "Wrap it in <tool_call>...</tool_call>, or <tool_call></tool_call> if empty.",
        "Write <tool_call>JSON</tool_call> or <function=NAME>{...}</function>.",
        "<tool_call> opens a call.\n</tool_call> closes it.",
        "The opening tag is <tool_call>",
        "The header is <function=NAME>",
        "- <tool_call>: Hermes\n- [TOOL_CALLS]: Mistral\n- <|python_tag|>: Llama",
        "Results sit between <tool_response> and </tool_response>, as <function_results> do.",
        "A <tool_response> block holds output, and ends at </tool_response>.",
        "Mistral uses [TOOL_RESULTS] for output, and the token <|im_end|> ends a turn.",
        "Models open with a <think> tag and end with </think>.",
        "Use `<think>` and `</think>`, or ``<tool_call>`` and `<|im_end|>`.",
        "Harmony has a <|channel|> token, then <|message|>, and ends with <|call|>.",
        'The form is `<tool_call>{"name": ..., "arguments": ...}</tool_call>`.',
        "Template:\n```\n<think>\nnotes\n</think>\n<tool_response>\n{}\n</tool_response>\n```\nThat is all.",
        "The functools module and functools[0] and functools [{}] are not calls.",
        "<function main at 0x7f3a>\n<functional> <invoked> <parameter>",
        '{"name": "Alice", "age": 3}',
        '{"name": "Alice", "age": 3',
        '{"name": "Alice"}',
        '[{"id": 1, "name": "web"}, {"id": 2, "name": "db"}]',
        '```json\n{"name": "storefront", "scripts": {"test": "jest"}}\n```',
        '{"name": "read_file", "description": "Reads.", "parameters": {"type": "object", "properties": {"path": {}}}}',
        'Launch it with {"name": "dev", "command": "node", "args": ["a.js"]}.',
        "[1, 2, 3]",
        "Templates close with </tool_call>",
        "| Qwen | <tool_call> | </tool_call> |\n| Seed | <seed:think> | </seed:think> | <tool_response> |",
        'For read_file, path="a.txt" is relative. Call `run_shell` with `timeout_s=5` if it is slow.',
        "It is <s>old</s> new, and <b>read_file</b> is in [the list](read_file).",
        "[see(1)](notes.md) and more",
        "[len(x) for x in rows]",
        "[Note] call me back",
        "read_file takes a path.\nread_file is safe.\ncall: later",
        "I would use read_file() here, or `run_shell` with a command: whichever you like.",
        "The read_file tool accepts `path`, and search_tickets(query, limit) finds tickets.",
        "Tools:\n- read_file: reads the file at path\n- run_shell: runs a command",
        "```python\ndef read_file(path: str = 'a'):\n    return open(path).read()\n```",
        '<div class="x"><code>print(end="")</code> <b>f(x)</b></div>',
        '<bean name="db"><property name="url">x</property></bean>',
        "x = {a: 1} and a[i] < b[j] ~~~ fine",
    ],
)
def test_ordinary_text_is_untouched(text):
    reply = read(text)
    assert (reply.calls, reply.content, reply.reasoning, reply.flags) == ([], text, "", [])


@pytest.mark.parametrize(
    "text",
    [
        '<call tool="read_file" path="a"/>',
        "<read_file>\n<path>a</path>\n</read_file>",
        '<use_mcp_tool>\n<tool_name>read_file</tool_name>\n<arguments>\n{"path": "a"}\n</arguments>\n</use_mcp_tool>',
        'Action: search_tickets\nAction Input: {"query": "late"}',
        "Action: list_services\nAction Input: {}",
        '{"action": "book_flight", "action_input": {"to": "Porto"}}',
        '{"tool": "read_file", "path": "a"}',
        '{"read_file": {"path": "a"}}',
        '[[call: run_shell | command="ls"]]',
        '[TOOL_REQUEST]{"name": "fly", "arguments": {"to": "x"}}[END_TOOL_REQUEST]',
        "```tool_code\nprint(default_api.read_file(path='a'))\n```",
        "tool: read_file\nargs:\n  path: my notes",
        "TOOL read_file\npath: etc/motd",
        'CALL run_shell WITH command = "ls"',
        "/run_shell --command ls",
        '<act>read_file("a")</act>',
        "<act>list_services()</act>",
        "<run_shell>ls -la</run_shell>",
        '<exec tool="run_shell">ls -la</exec>',
        '{{read_file "a.txt"}}',
        "[[read_file: etc/motd]]",
        'CALL(read_file, path="a")',
        '#!invoke book_flight {"to": "Porto"}',
        "TOOL: search_tickets\nINPUT: late parcel",
        "<act>fly({to: 'x'})</act>",
        '<|do|>fly(to="x")<|done|>',
        '<x:call name="fly"><x:arg key="to">Porto</x:arg></x:call>',
        '>>>read_file\n{"path": "a"}',
        '✿FUNCTION✿: read_file\n✿ARGS✿: {"path": "a"}',
        '⟦read_file ⟶ path: "a"⟧',
        '(read_file :path "a")',
        'read_file{"path": "a"}',
        '<|python_tag|>brave_search.call(query="x")',
        f"Here is an example: {JSON}",
        f"{JSON}\nis what a call looks like.",
        f"```json\n{JSON}\n```\nThat is the form.",
        f"Send this:\n```json\n{JSON}\n```\nand wait.",
        "You could write `[read_file(path='a')]` there.",
        "You could write `[list_services()]` there.",
        f"An example, cut short:\n```\n{HERMES}",
        f"See:\n```markdown\n```sh\nls\n```\n{HERMES}\n```\n",
    ],
)
def test_what_only_looks_like_a_call_is_reported_and_stays_visible(text):
    reply = read(text)
    assert (reply.calls, reply.content, reply.flags) == ([], text, ["unparsed_tool_syntax"])


@pytest.mark.parametrize(("opener", "closer"), REASONING.items())
def test_reasoning_is_kept_apart(opener, closer):
    for text, options in (
        (f"{opener}\nWhy `{closer}`?{closer}", {}),
        (f"\nWhy `{closer}`?{closer}", {"in_reasoning": True}),
    ):
        assert collapsed(read(f"{text}Yes.", **options).reasoning) == f"Why `{closer}`?"
        assert read(f"{text}Yes.", **options).content == "Yes."
        assert calls(read(f"{text}\n{JSON}", **options)) == strict([READ])
    assert calls(read(f"Untold.{closer}\n{JSON}")) == strict([READ])


@pytest.mark.parametrize(
    ("text", "content", "reasoning"),
    [
        (
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hi.<|return|>",
            "Hi.",
            "Hm.",
        ),
        (
            "Hm.<|close|>think<|sep|><|open|>response<|sep|>Hi.<|close|>response<|sep|><|close|>message<|sep|>",
            "Hm.Hi.",
            "",
        ),
        ("<|START_RESPONSE|>Hi <|END_RESPONSE|><|END_OF_TURN_TOKEN|>", "Hi ", ""),
        ("<think>Use <tool_call> tags? No.</think>Hi.<|im_end|>", "Hi.", "Use <tool_call> tags? No."),
        ("<think>A ` and\n```py\nx</think>Hi `y`.", "Hi `y`.", "A ` and\n```py\nx"),
        ("<think>Never closed", "", "Never closed"),
        ("Done.\n</tool_call>", "Done.\n", ""),
    ],
)
def test_markers_are_not_text(text, content, reasoning):
    reply = read(text)
    assert (reply.content, reply.reasoning, reply.calls, reply.flags) == (content, reasoning, [], [])


def test_a_word_that_is_no_opener_does_not_hide_the_marker_after_it():
    text = f"See functools[TOOL_CALLS][{JSON}]"
    reply = read(text)
    assert all(parse([text[:at], text[at:]], TOOLS) == reply for at in range(len(text)))
    assert (calls(reply), reply.content) == (strict([READ]), "See functools")


def test_a_call_that_the_model_thought_better_of_does_not_run():
    thought = f"Maybe\n{HERMES}\nbut no."
    reply = read(f"<think>{thought}</think>Hi.")
    assert (reply.calls, reply.content, reply.reasoning) == ([], "Hi.", thought)
    assert calls(read(f"<think>Now.\n{HERMES}\n</think>")) == strict([READ])


@pytest.mark.parametrize(("opener", "closer"), RESULTS.items())
@pytest.mark.parametrize(
    "body", ['{"ok": "CLOSER <function=list_services></function>"}', "\n3 rows\n", "fine", " all good "]
)
def test_an_invented_result_is_hidden(opener, closer, body):
    body = body.replace("CLOSER", closer)
    reply = read(f"It says: {opener}{body}{closer} So.")
    assert (reply.calls, collapsed(reply.content), reply.flags) == ([], "It says: So.", ["hallucinated_results"])
    unclosed = read(f"{HERMES}{opener}{body}")
    assert (calls(unclosed), unclosed.content, unclosed.flags) == (strict([READ]), "", ["hallucinated_results"])
