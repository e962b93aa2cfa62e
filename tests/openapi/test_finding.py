import time

import pytest
from pcmcp_autoweb.openapi.finding import MAX_LINKS, document_links

SITE = "https://site.test"


def links(page):
    return [link.removeprefix(SITE) for link in document_links(f"{SITE}/docs/", page.encode())]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('<link rel="service-desc" href="/d">', "/d"),
        ("<A HREF=../openapi.yaml?v=1&amp;w=2#top>Download</A>", "/openapi.yaml?v=1&w=2"),
        ('<base href="/v2/"><a href="swagger.json">x</a>', "/v2/swagger.json"),
        ("<script>SwaggerUIBundle({dom_id: '#ui', url: '/d'})</script>", "/d"),
        ('<script>SwaggerUIBundle({"urls": [{"url": "\\/d", "name": "v1"}]})</script>', "/d"),
        ('<script src="./swagger-initializer.js"></script>', "/docs/swagger-initializer.js"),
        ('<redoc spec-url="d"></redoc>', "/docs/d"),
        ('<script>Redoc.init("/d", {})</script>', "/d"),
        ("<rapi-doc spec-url='https://cdn.test/d'></rapi-doc>", "https://cdn.test/d"),
        ('<script id="api-reference" data-url="/d"></script>', "/d"),
        ("<script>Scalar.createApiReference('#app', { url: '/d' })</script>", "/d"),
        ('<elements-api apiDescriptionUrl="/d" />', "/d"),
        ('<div id="swagger-ui" data-source="/swagger.v1.json"></div>', "/swagger.v1.json"),
        ('<a href="/api/swagger">API</a>', "/api/swagger"),
        ('<a href="/developers">API reference</a>', "/developers"),
    ],
)
def test_each_way_to_point_at_a_document(page, expected):
    assert links(page) == [expected]


@pytest.mark.parametrize(
    "page",
    [
        '<a href="/about">About</a><script>fetch({url: "/track"})</script>',
        '<link rel="stylesheet" href="/swagger-ui.css"><script src="/swagger-ui-bundle.js"></script>',
        '<a href="https://swagger.io">Powered by Swagger</a>',
        'SwaggerUIBundle({url: "https://petstore.swagger.io/v2/swagger.json"})',
        '<a href="file:///openapi.json">x</a><a href="http://[/openapi.json">x</a><a href="#swagger">API</a>',
    ],
)
def test_what_is_not_a_lead(page):
    assert links(page) == []


def test_best_first_without_repeats_and_bounded():
    page = "".join(f'<a href="/swagger/{n}">x</a>' for n in range(50))
    page += '<a href="/openapi.json">x</a>' * 2 + '<link rel="service-desc" href="/d">'
    assert links(page)[:3] == ["/d", "/openapi.json", "/swagger/0"]
    assert len(links(page)) == MAX_LINKS


@pytest.mark.parametrize(
    "piece", ["<a ", '<a href="', "swagger-ui url:'", "<a " + " " * 3990 + ">", "<a " + "b" * 3990 + ">"]
)
def test_a_hostile_page_is_read_quickly(piece):
    started = time.process_time()
    links(piece * (3_000_000 // len(piece)))
    assert time.process_time() - started < 2
