import pytest
from pcmcp_autoweb.openapi.references import MAX_DOCUMENTS

from tests.openapi.documents import BASE, INTEGER, URL, Files, accepts, body, load, openapi, parameter, record, target

LOCAL = "file:///specs/shop/api.yaml"


def referring_to(*references):
    paths = {f"/p{n}": {"post": body({"$ref": reference})} for n, reference in enumerate(references)}
    return openapi(paths | {"/good": {"get": {}}}, {"Age": INTEGER})


@pytest.mark.parametrize("url", [URL, LOCAL])
def test_a_reference_is_relative_to_the_document_that_holds_it(url):
    folder, _, name = url.rpartition("/")
    age = {"$ref": f"../{name}#/components/schemas/Age"}
    files = Files(
        {
            f"{folder}/models/pet.yaml": b"Pet: {properties: {owner: {$ref: owner.json}, twin: {$ref: '#/Pet'}}}",
            f"{folder}/models/owner.json": record(age=age, pet={"$ref": "pet.yaml#/Pet"}),
        }
    )
    first, second, _ = load(referring_to("models/pet.yaml#/Pet", "./models/owner.json"), url, files).operations
    assert accepts(first, twin={"owner": {"pet": {"owner": {"age": 3}}}})
    assert not accepts(second, pet={"owner": {"age": "three"}})
    assert files.fetched == list(files)


def test_path_items_parameters_and_anchors_may_be_elsewhere():
    item = {"get": {"parameters": [{"$ref": "#/a%20b/x~1y"}]}}
    shared = {
        "item": item,
        "a b": {"x/y": parameter("n", "query", {"$ref": "#count"})},
        "n": INTEGER | {"$anchor": "count"},
    }
    api = load(openapi({"/a": {"$ref": "/shared.json#/item"}}), files=Files({f"{BASE}/shared.json": shared}))
    assert target(api.operations[0], n=1) == "/a?n=1"
    assert not accepts(api.operations[0], n="one")


def test_only_what_the_chosen_tools_need_is_fetched():
    document, files = referring_to("other.json"), Files()
    document["paths"]["/good"]["get"]["responses"] = {"200": {"$ref": "response.json"}}
    assert load(document, files=files, paths=["/good"]).warnings == ()
    assert files.fetched == []


@pytest.mark.parametrize(
    ("url", "reference"),
    [
        (URL, "file:///specs/shop/pet.json"),
        (URL, "FILE:/specs/shop/pet.json"),
        (URL, "ftp://api.test/pet.json"),
        (LOCAL, "../secret.json"),
        (LOCAL, "%2e%2e/secret.json"),
        (LOCAL, "pet%00.json"),
        (LOCAL, "..%5Csecret.json"),
        (LOCAL, "file:///specs/shop/../secret.json"),
        (LOCAL, "/specs/shop-private/pet.json"),
        (LOCAL, "//server/specs/shop/pet.json"),
        (LOCAL, "https://api.test/specs/shop/pet.json"),
    ],
)
def test_what_a_document_may_not_refer_to_is_never_asked_for(url, reference):
    files = Files()
    assert "may refer only to" in load(referring_to(reference), url, files).warnings[0]
    assert files.fetched == []


def test_a_second_document_from_the_web_may_not_refer_to_a_file_either():
    files = Files({f"{BASE}/pet.json": {"$ref": "file:///specs/shop/pet.json"}})
    assert "may refer only to" in load(referring_to("/pet.json"), files=files).warnings[0]
    assert files.fetched == list(files)


def test_a_missing_document_is_asked_for_once():
    files = Files()
    warnings = load(referring_to("gone.json#/A", "gone.json#/B"), files=files).warnings
    assert ["404" in warning for warning in warnings] == [True, True]
    assert len(files.fetched) == 1


def test_fetches_are_bounded():
    files = Files({f"{BASE}/{n}.json": INTEGER for n in range(MAX_DOCUMENTS + 5)})
    assert len(load(referring_to(*files), files=files).warnings) == 5
    assert len(files.fetched) == MAX_DOCUMENTS
