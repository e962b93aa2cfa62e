"""Reads the config's `llm` section."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import structs

from pcmcp.config.document import Items, Pairs, Scalar
from pcmcp.config.fields import Field
from pcmcp.config.launch import read_launch
from pcmcp.config.load import mistakes_in, read_section
from pcmcp.config.model import Remote, Unresolved
from pcmcp.config.units import parse_duration
from pcmcp.config.variables import Unavailable, Variables
from pcmcp.config.wording import near_miss
from pcmcp.errors import PcmcpError
from pcmcp_llm.messages import Json
from pcmcp_llm.presets import PRESETS, ApiName, Preset, ToolMode
from pcmcp_llm.routes import DEFAULT, Member, Provider, Route, Settings, Strategy

_KEYS = (DEFAULT, "routes", "pools", "providers", "local_only", "retries", "max_wait")
_PROVIDER_KEYS = (
    *("preset", "url", "api", "key", "headers", "model"),
    *("tools", "reasoning_open", "timeout", "local", "body"),
)
_OPTION_KEYS = ("temperature", "top_p", "max_tokens")
_STRATEGIES: dict[str, Strategy] = {name.replace("_", ""): name for name in get_args(Strategy)}


def load_settings(path: Path, environ: Mapping[str, str], *, model: str | None = None) -> Settings:
    """A file that does not exist routes nothing. `model` may name a preset that the file does not mention."""
    section = read_section(path, "llm") if path.exists() else None
    settings = settings_in(section, path, environ) if section else Settings()
    preset = (model or "").partition("/")[0]
    if preset in PRESETS and preset not in settings.providers:
        provider = _Reader(environ, path.parent).preset(preset)
        return structs.replace(settings, providers={**settings.providers, preset: provider})
    return settings


def settings_in(section: Field, path: Path, environ: Mapping[str, str]) -> Settings:
    """From a section that was read from `path` earlier."""
    with mistakes_in(path):
        return _Reader(environ, path.parent).settings(section)


class _Reader:
    def __init__(self, environ: Mapping[str, str], folder: Path) -> None:
        self._environ = environ
        self._variables = Variables(environ, None, folder)
        self._providers: dict[str, Provider] = {}
        self._pools: dict[str, Route] = {}

    def settings(self, section: Field) -> Settings:
        given = _given(section, _KEYS)
        for name, entry in _named(given.get("providers")).items():
            self._providers[name] = self._provider(name, entry)
        for name, entry in _named(given.get("pools")).items():
            if name in self._providers or name in PRESETS:
                raise entry.key_mistake("has the name of a provider. Rename the pool.")
            self._pools[name] = self._pool(name, entry)
        roles = _named(given.get("routes"))
        if DEFAULT in given and roles.setdefault(DEFAULT, given[DEFAULT]) is not given[DEFAULT]:
            raise roles[DEFAULT].key_mistake("says the same as llm.default. Keep only one of them.")
        routes = {role: self._route(role, entry) for role, entry in roles.items()}
        policy = _read(
            given,
            local_only=Field.flag,
            retries=lambda field: field.integer(minimum=0),
            max_wait=lambda field: field.parsed(parse_duration),
        )
        settings = Settings(self._providers, self._pools, routes, **policy)
        for role, entry in roles.items():
            _check_policy(settings, role, entry)
        return settings

    def preset(self, name: str) -> Provider:
        preset = PRESETS[name]
        return self._with_preset_key(Provider(name, preset.url, preset.api, tools=preset.tools), preset)

    def _provider(self, name: str, entry: Field) -> Provider:
        given = _given(entry, _PROVIDER_KEYS)
        preset = PRESETS.get(given["preset"].choice(PRESETS) if "preset" in given else name)
        if "url" in given:
            url = given["url"]
        elif preset:
            url = Field(Scalar(entry.key_at, preset.url))
        else:
            raise entry.key_mistake("needs a `url`, or a `preset` such as ollama or openrouter.")
        address = {"url": url} | {key: given[key] for key in given.keys() & {"headers"}}
        launch, _ = read_launch(entry, address, self._variables)
        fields: Json = {"api": preset.api, "tools": preset.tools} if preset else {}
        provider = Provider(name, url.text(), **(fields | _provider_fields(given)))
        if isinstance(launch, Unresolved):
            return structs.replace(provider, problem=launch.problem)
        assert isinstance(launch, Remote)
        provider = structs.replace(provider, url=launch.url, headers=launch.headers)
        if "key" not in given:
            # A key in the environment is for the preset's own address, and for no other.
            return self._with_preset_key(provider, preset) if preset and "url" not in given else provider
        try:
            keys = tuple(self._variables.expand(key).strip() for key in given["key"].names())
        except Unavailable as error:
            return structs.replace(provider, problem=str(error))
        return structs.replace(provider, keys=keys or ("",))

    def _with_preset_key(self, provider: Provider, preset: Preset) -> Provider:
        if preset.key_variable is None:
            return provider
        if key := self._environ.get(preset.key_variable, "").strip():
            return structs.replace(provider, keys=(key,))
        fix = f'Set {preset.key_variable}, or give llm.providers.{provider.name} a `key: "${{secret:NAME}}"`.'
        return structs.replace(provider, problem=f"it has no key. {fix}")

    def _pool(self, name: str, entry: Field) -> Route:
        given = _given(entry, ("members", "strategy")) if isinstance(entry.node, Pairs) else {"members": entry}
        if "members" not in given:
            raise entry.key_mistake("has no `members`. List its providers.")
        strategy = given.get("strategy")
        expected = "round_robin, least_loaded, lowest_latency or in_order"
        chosen = strategy.spelling(_STRATEGIES, expected) if strategy else "round_robin"
        return Route(name, self._members(given["members"]), chosen)

    def _route(self, role: str, entry: Field) -> Route:
        is_long = isinstance(entry.node, Pairs)
        given = _given(entry, ("use", "local_only", *_OPTION_KEYS)) if is_long else {"use": entry}
        if "use" not in given:
            raise entry.key_mistake("has no `use`. Name a pool, or a provider and model such as ollama/qwen3.")
        use = given["use"]
        pool = self._pools.get(use.text()) if isinstance(use.node, Scalar) else None
        options = _read(given, temperature=_number, top_p=_number, max_tokens=lambda field: field.integer(minimum=1))
        route = pool or Route(role, self._members(use))
        return structs.replace(route, name=role, options=options, **_read(given, local_only=Field.flag))

    def _members(self, field: Field) -> tuple[Member, ...]:
        if not (members := {str(member): member for member in map(self._member, field.one_or_more())}):
            raise field.mistake("is empty. Name a provider and model, such as ollama/qwen3.")
        return tuple(members.values())

    def _member(self, field: Field) -> Member:
        name, _, model = field.name().partition("/")
        if name in self._pools:
            raise field.mistake("names a pool, which must be all that a route uses. List its members instead.")
        if name not in self._providers:
            if name not in PRESETS:
                meant = near_miss(name, [*self._providers, *self._pools, *PRESETS])
                fix = f"Did you mean `{meant}`?" if meant else "Write PROVIDER/MODEL, or add it to llm.providers."
                raise field.mistake(f"names no provider, preset or pool. {fix}")
            self._providers[name] = self.preset(name)
        provider = self._providers[name]
        if not (model := model or provider.model) and not provider.is_local:  # a local server often has only one
            raise field.mistake(f"names no model. Write {name}/MODEL, or give the provider a `model`.")
        return Member(provider, model)


def _provider_fields(given: Mapping[str, Field]) -> Json:
    return _read(
        given,
        api=lambda field: field.choice(get_args(ApiName)),
        model=Field.name,
        tools=lambda field: field.choice(get_args(ToolMode)),
        reasoning_open=Field.flag,
        timeout=lambda field: field.parsed(parse_duration),
        local=Field.flag,
        body=lambda field: {key: _json(value) for key, value in field.entries().items()},
    )


def _check_policy(settings: Settings, role: str, entry: Field) -> None:
    route = settings.for_role(role)
    assert route
    try:
        settings.allowed(route)
    except PcmcpError as error:
        raise entry.key_mistake(f"cannot be served. {error}") from None


def _given(field: Field, keys: tuple[str, ...]) -> dict[str, Field]:
    return {key: value for key, value in field.settings(keys).items() if not value.is_null}


def _read(given: Mapping[str, Field], **readers: Any) -> Json:
    """The value of each key that is given and has a reader."""
    return {key: read(given[key]) for key, read in readers.items() if key in given}


def _named(section: Field | None) -> dict[str, Field]:
    entries = section.entries() if section else {}
    for name, entry in entries.items():
        if "/" in name or not name.strip() or not name.isprintable():
            raise entry.key_mistake("has a name that is blank, or holds a slash or a control character. Rename it.")
    return entries


def _number(field: Field) -> float:
    try:
        number = float(field.text())
    except ValueError:
        number = math.nan
    if not 0 <= number <= 2:
        raise field.mistake("must be a number from 0 to 2.")
    return number


def _json(field: Field) -> Any:
    if isinstance(field.node, Pairs):
        return {key: _json(value) for key, value in field.entries().items()}
    if isinstance(field.node, Items):
        return [_json(item) for item in field.items()]
    if field.is_null:
        return None
    if (bare := field.bare) is None:
        return field.text()
    try:
        return msgspec.json.decode(bare.lower())
    except msgspec.DecodeError:
        return bare
