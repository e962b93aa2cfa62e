"""Search without a model."""

import asyncio
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pcmcp_uimcp.search.finder import MAX_CATALOGS, Document, Finder, Found
from pcmcp_uimcp.search.query import MAX_LENGTH, Query
from pcmcp_uimcp.search.ranking import NEAR_TIE, Evidence, rank

from tests.search.catalog import CATALOG, document, many

pytestmark = pytest.mark.anyio


@pytest.fixture
def finder(tmp_path):
    return Finder(tmp_path, None)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("reading files", "files:read_file"),
        ("merge pull request", "github:mergePullRequest"),
        ("gitlab issue", "gitlab:create_issue"),
        ("squash", "github:mergePullRequest"),
        ("make a folder", "files:create_directory"),
        ("open https://example.org/issues", "web:fetch"),
        ("RESERVER un hotel", "fr:reserver"),
        ("strasse", "de:suche"),
        ("новые задачи", "ru:zadacha"),
        ("北京天气", "zh:tianqi"),
        ("会議室の予約", "ja:yoyaku"),
        ("주문 취소", "ko:jumun"),
        ("मौसम", "hi:mausam"),
        ("رحلات جوية", "ar:rihla"),
        ("ｆｏｒｅｃａｓｔ", "weather:forecast"),
    ],
)
async def test_words_find_their_tool(finder, query, best):
    found = await finder.find(CATALOG, query, 3)
    assert (found.ids[0], found.confident, found.semantic) == (best, True, False)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("fetch", "web:fetch"),
        (" `FETCH` ", "web:fetch"),
        ("GitLab:create_issue", "gitlab:create_issue"),
        ("raw:gitlab:create_issue", "gitlab:create_issue"),
        ("gitlab__create_issue", "gitlab:create_issue"),
        ("open_ticket_2", "gitlab:create_issue"),
        ("mergepullrequest", "github:mergePullRequest"),
    ],
)
async def test_an_exact_name_is_first_however_familiar_the_rest(finder, query, best):
    familiarity = {other.id: 1.0 for other in CATALOG if other.id != best}
    assert await finder.find(CATALOG, query, 1, familiarity) == Found([best], confident=True, semantic=False)


async def test_case_decides_between_names_that_differ_only_in_case(finder):
    catalog = (document("a:it"), document("a:IT"))
    assert (await finder.find(catalog, "IT", 5)).ids == ["a:IT", "a:it"]


@pytest.mark.parametrize("query", ["", "  ", "the", "xylophone", "?!", "\ud800"])
async def test_no_match_is_said_so(finder, query):
    assert await finder.find(CATALOG, query, 5) == Found([], confident=False, semantic=False)


async def test_one_stray_word_in_common_is_not_a_confident_match(finder):
    found = await finder.find(CATALOG, "book cheap flights between Lisbon and Oslo with text reminders", 5)
    assert found.ids and not found.confident


async def test_familiarity_breaks_a_tie_even_at_the_limit(finder):
    for favourite in ("github:create_issue", "gitlab:create_issue"):
        assert (await finder.find(CATALOG, "create an issue", 1, {favourite: 0.3})).ids == [favourite]


@given(st.lists(st.tuples(st.floats(0.01, 2), st.floats(-1, 5)), min_size=2, max_size=len(CATALOG)), st.integers(1, 5))
def test_familiarity_never_passes_a_clearly_better_match(tools, limit):
    scores = {tool.id: score for tool, (score, _) in zip(CATALOG, tools, strict=False)}
    familiarity = {tool.id: familiar for tool, (_, familiar) in zip(CATALOG, tools, strict=False)}
    ids = rank(CATALOG, Evidence("", (), list(scores.values()), None), familiarity, limit).ids
    assert len(ids) == min(limit, len(tools))
    for at, tool in enumerate(ids):
        assert all(scores[other] <= scores[tool] * (1 + NEAR_TIE) for other in scores.keys() - ids[:at])


@pytest.mark.parametrize(
    "tool",
    [
        {},
        {"description": 7, "inputSchema": []},
        {"description": "\ud800" * 10**6, "inputSchema": {"properties": {"\udc00": True, "a": {"enum": [None, {}]}}}},
    ],
)
async def test_a_malformed_tool_is_still_found_by_name(finder, tool):
    odd = Document("odd:strange_tool", "odd", "strange_tool", tool)
    assert (await finder.find((odd,), "strange", 5)).ids == [odd.id]
    assert 0 < len("".join(odd.passages).encode()) < 2000


def test_a_query_is_bounded():
    assert len(Query.parse("word " * 10**6).text) <= MAX_LENGTH


async def test_each_catalog_gives_only_its_own_tools(finder):
    catalogs = [(document(f"caller{n}:search"),) for n in range(MAX_CATALOGS + 2)]
    for catalog in catalogs * 2:
        assert (await finder.find(catalog, "search", 5)).ids == [catalog[0].id]


async def test_indexing_gives_way_and_survives_a_cancelled_search(finder):
    catalog = many(3000)
    searches = [asyncio.create_task(finder.find(catalog, "thing2999", 1)) for _ in range(3)]
    for _ in range(5):
        await asyncio.sleep(0)
    assert not any(search.done() for search in searches)
    searches.pop(0).cancel()
    assert [found.ids for found in await asyncio.gather(*searches)] == [[catalog[-1].id]] * 2


def test_the_gateway_never_imports_the_runtime():
    script = """
import sys, pcmcp_uimcp.search.finder, pcmcp_uimcp.optimizing
print(sys.modules.keys() & {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.anyio
async def test_equal_catalogs_share_an_index(tmp_path):
    finder = Finder(tmp_path, None)
    await finder.prepare(CATALOG)
    assert finder.recognised((*CATALOG[:1], *CATALOG[1:])) is CATALOG
    assert finder.recognised(fewer := CATALOG[1:]) is fewer
