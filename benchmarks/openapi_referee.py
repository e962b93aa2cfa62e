"""Checks recorded requests against a document, with nothing of ours: openapi_referee.py DOCUMENT < RECORDS

It runs in the validators' own environment, and prints for each request its faults and the values that it read.
openapi-core reads OpenAPI 3, and bravado-core Swagger 2.0. Only one is imported, as they disturb each other.
"""

import base64
import io
import json
import logging
import re
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote, urlencode

import yaml
from werkzeug import Request
from werkzeug.datastructures import Headers
from werkzeug.test import EnvironBuilder

Json = dict[str, Any]

# openapi-core reads one level of a deepObject, and no list. Here qs reads any, and Ajv casts and checks the values.
_BRACKETS = """
const qs = require("qs"), Ajv = require("ajv");
const {components, cases} = JSON.parse(require("fs").readFileSync(0, "utf8"));
const ajv = new Ajv({strict: false, coerceTypes: true, validateFormats: false, validateSchema: false, logger: false});
const read = (text) => qs.parse(text, {depth: 20, parameterLimit: Infinity, strictDepth: true});
console.log(JSON.stringify(cases.map(({schema, query, body}) => {
  const values = {query: read(query), body: read(body)};
  const faults = ajv.validate({...schema, components}, values) ? [] : [ajv.errorsText()];
  return {faults, values};
})));
"""


def read_document(path: Path) -> Json:
    """With no server but the recorder, wherever that is."""
    tree = json.loads(path.read_bytes()) if path.suffix == ".json" else yaml.load(path.read_bytes(), yaml.CSafeLoader)
    document: Json = json.loads(json.dumps(tree, default=str))
    for item in document["paths"].values():
        for holder in (item, *item.values()):
            if isinstance(holder, dict):
                holder.pop("servers", None)
    return document | {"servers": [{"url": "/"}]}


def operation_of(document: Json, record: Json) -> Json:
    return dict(document["paths"][record["route"]][record["method"].lower()])


def received(record: Json) -> Request:
    path, _, query = record["target"].partition("?")
    stream = io.BytesIO(base64.b64decode(record["body"]))
    builder = EnvironBuilder(path, None, query, record["method"], stream, headers=record["headers"])
    request = Request(builder.get_environ())
    request.headers = Headers(record["headers"])  # as sent: WSGI turns api_key into Api-Key
    return request


def cause(error: BaseException) -> str:
    details = [each.message for each in getattr(error, "schema_errors", ())]
    words = f"{type(error).__name__}: {details[0] if details else getattr(error, 'message', error)}"
    return f"{type(error).__name__} < {cause(error.__cause__)}" if error.__cause__ else words


class OpenApiCore:
    def __init__(self, document: Json) -> None:
        from openapi_core import Config, OpenAPI

        formats = set(re.findall(r'"format": "([^"]+)"', json.dumps(document)))
        # It checks the formats that it knows, and fails on any other unless told to leave its values as they are.
        as_sent = dict.fromkeys(formats - {"byte", "binary"}, lambda value: value)
        self._api = OpenAPI.from_dict(document, Config(spec_validator_cls=None, extra_format_unmarshallers=as_sent))

    def check(self, record: Json) -> Json:
        from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest

        request = WerkzeugOpenAPIRequest(received(record))
        result = self._api.unmarshal_request(request)
        found = self._api.request_unmarshaller._find_path(request)
        values = {place: dict(getattr(result.parameters, place)) for place in ("path", "query", "header", "cookie")}
        faults = list(map(cause, result.errors))
        if (route := found.path_result.pattern) != record["route"]:
            faults.append(f"It was routed to {route}")
        declared = [
            each for holder in (found.path, found.operation) if "parameters" in holder for each in holder / "parameters"
        ]
        names = [((each / "in").read_value(), (each / "name").read_value()) for each in declared]
        return {"faults": faults, "values": values | {"body": result.body}, "declared": names}


class BravadoCore:
    def __init__(self, document: Json) -> None:
        from bravado_core.spec import Spec

        # It cannot load Gitea's, where a scheme and a path parameter are both called token.
        document = document | {"basePath": "/v", "security": []}
        self._spec = Spec.from_dict(document, config={"validate_swagger_spec": False, "use_models": False})

    def check(self, record: Json) -> Json:
        from bravado_core.param import unmarshal_param

        request = received(record)
        operation = self._spec.get_op_for_request(record["method"], "/v" + record["route"])
        pattern = re.sub(r"\\\{(.+?)\\\}", "([^/]+)", re.escape(record["route"]))
        found = re.fullmatch(pattern, record["target"].partition("?")[0])
        assert found, "the path does not fit its template"
        body = base64.b64decode(record["body"]).decode()
        incoming = SimpleNamespace(
            path=dict(zip(re.findall(r"\{(.+?)\}", record["route"]), map(unquote, found.groups()), strict=True)),
            json=lambda: json.loads(body) if request.is_json or not body else body,  # its only way to a body
            query={name: items if len(items) > 1 else items[0] for name, items in request.args.lists()},
            form={name: items if len(items) > 1 else items[0] for name, items in request.form.lists()},
            files={name: file.read() for name, file in request.files.items()},
            headers=request.headers,
        )
        verdict: Json = {"faults": [], "values": {}, "declared": []}
        for parameter in operation.params.values():
            try:
                value = unmarshal_param(parameter, incoming)
            except Exception as error:  # noqa: BLE001 - it has no base class of its own
                verdict["faults"].append(f"{parameter.name}: {cause(error)}")
                continue
            place = "body" if parameter.location == "formData" else parameter.location
            if parameter.location == "body":
                verdict["values"]["body"] = value
            else:
                verdict["values"].setdefault(place, {})[parameter.name] = value
                verdict["declared"].append((place, parameter.name))
        return verdict


def second_opinions(document: Json, records: list[Json]) -> list[Json]:
    """On the query and the form, with nothing undeclared allowed in the query."""
    cases = []
    for record in records:
        operation = operation_of(document, record)
        query = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] == "query"]
        request = received(record)
        form = operation.get("requestBody", {}).get("content", {}).get(request.mimetype, {})
        schemas = {
            "query": {
                "properties": {parameter["name"]: parameter["schema"] for parameter in query},
                "required": [parameter["name"] for parameter in query if parameter.get("required")],
                "additionalProperties": False,
            },
            "body": form.get("schema", {}),
        }
        body = urlencode([*request.form.items(multi=True), *((n, file.read()) for n, file in request.files.items())])
        cases.append({"schema": {"properties": schemas}, "query": request.query_string.decode(), "body": body})
    given = json.dumps({"components": document.get("components", {}), "cases": cases})
    answer = subprocess.check_output(["node", "-e", _BRACKETS], input=given, text=True, cwd=sys.prefix)
    return list(json.loads(answer))


def stay_offline(event: str, _arguments: object) -> None:
    """Validators fetch whatever a schema refers to."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        raise PermissionError("The referee does not use the network.")


def main() -> None:
    sys.addaudithook(stay_offline)
    logging.disable()
    warnings.simplefilter("ignore")
    document, records = read_document(Path(sys.argv[1])), json.load(sys.stdin)
    validator = OpenApiCore(document) if "openapi" in document else BravadoCore(document)
    verdicts = []
    for record in records:
        try:
            verdicts.append(validator.check(record))
        except Exception as error:  # noqa: BLE001 - a validator's crash is a miss to explain, like any other
            verdicts.append({"faults": [f"The validator raised {cause(error)}"], "values": {}, "declared": []})
    deep = [
        index for index, record in enumerate(records) if '"deepObject"' in json.dumps(operation_of(document, record))
    ]
    for index, opinion in zip(deep, second_opinions(document, [records[index] for index in deep]), strict=True):
        verdicts[index]["second"] = opinion
    json.dump(verdicts, sys.stdout, default=lambda value: value.decode() if isinstance(value, bytes) else str(value))


if __name__ == "__main__":
    main()
