import re
from pathlib import Path

import pytest
from pcmcp_llm.presets import PRESETS
from pcmcp_llm.settings import load_settings

from pcmcp.config.load import load_config
from pcmcp.errors import PcmcpError

MANUAL = (Path(__file__).parents[2] / "docs" / "models.md").read_text()


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **environ):
        (path := tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        load_config(path, environ=environ)  # a gateway takes the same file
        return load_settings(path, environ)

    return read


def members(route):
    return [str(member) for member in route.members]


def test_a_role_falls_back_along_its_dots(read):
    settings = read("llm: {default: ollama/a, routes: {expert: ollama/b, expert.security: ollama/c}}")
    roles = ("expert.security.web", "expert.security", "expert.law", "expertise", "chat")
    assert [settings.for_role(role).members[0].model for role in roles] == ["c", "c", "b", "a", "a"]
    assert members(settings.named("expert.law")) == ["ollama/b"]
    assert members(settings.named("ollama/org/other:7b")) == ["ollama/org/other:7b"]
    assert settings.named("expret") is None
    assert settings.named("openai/gpt") is None


@pytest.mark.parametrize("text", ["", "llm:", "mcpServers: {}", "llm: {routes: {chat: ollama}}"])
def test_without_a_route_or_a_default_a_role_is_not_routed(read, text):
    assert read(text).for_role("planner") is None


def test_a_file_that_does_not_exist_routes_nothing(tmp_path):
    assert load_settings(tmp_path / "none.yaml", {}).for_role("planner") is None


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_manuals_config(read, encoding, line_end):
    text = max(re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), key=len)
    settings = read(text.replace("\n", line_end), encoding, ANTHROPIC_API_KEY="k")
    assert settings.for_role("chat").strategy == "lowest_latency"
    assert settings.for_role("planner").options == {"max_tokens": 2000}
    assert settings.providers["lab"].body == {"chat_template_kwargs": {"enable_thinking": False}}
    assert [str(member) for member in settings.allowed(settings.for_role("private.mail"))] == [
        "lab/Qwen/Qwen3-32B",
        "ollama/qwen3",
    ]


def test_the_manual_lists_every_preset():
    for name, preset in PRESETS.items():
        assert f"`{name}`" in MANUAL
        assert preset.key_variable in (None, f"{name.upper()}_API_KEY") or preset.key_variable in MANUAL


def test_a_presets_key_goes_only_to_the_presets_address(read):
    text = "llm: {default: [groq/a, openai/b, xai/c], providers: {openai: {url: 'https://proxy.example/v1'}}}"
    providers = read(text, GROQ_API_KEY="gsk-1\n", OPENAI_API_KEY="sk-1").providers
    assert (providers["groq"].keys, providers["openai"].keys) == (("gsk-1",), ("",))
    assert "Set XAI_API_KEY" in providers["xai"].problem
    assert "gsk-1" not in repr(providers)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("[ollama]", "llm must be a mapping"),
        ("{defualt: ollama}", "Did you mean `default`"),
        ("{default: olama/x}", "Did you mean `ollama`"),
        ("{default: gpt-4.1}", "Write PROVIDER/MODEL"),
        ("{default: groq}", "names no model"),
        ("{default: []}", "is empty"),
        ("{default: {temperature: 1}}", "has no `use`"),
        ("{default: {use: ollama, temperature: hot}}", "must be a number from 0 to 2"),
        ("{default: ollama, routes: {default: vllm}}", "says the same as"),
        ("{default: groq/x, local_only: yes}", "none of its models is local"),
        ("{routes: {a: {use: ollama, local_only: true}, a.b: groq/x}}", "a.b may use only local"),
        ("{providers: {mine: {model: x}}}", "needs a `url`"),
        ("{providers: {mine: {url: 'localhost:8080'}}}", "must be an http:// or https:// address"),
        ("{providers: {a/b: {preset: vllm}}}", "holds a slash"),
        ("{providers: {vllm: {tools: text}}}", "must be auto, native or prompt"),
        ("{providers: {vllm: {timeout: 0}}}", "above zero"),
        ('{providers: {vllm: {headers: {X: "a\\nb"}}}}', "line break"),
        ("{pools: {p: {members: [ollama], strategy: fastest}}}", "must be round_robin"),
        ("{pools: {ollama: [vllm]}}", "has the name of a provider"),
        ("{pools: {p: [vllm]}, default: [p, ollama]}", "names a pool"),
        ("{retries: -1}", "0 or more"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, section, message):
    with pytest.raises(PcmcpError, match=rf"config\.yaml:2:\d+: .*{re.escape(message)}"):
        read(f"# mine\nllm: {section}")
