"""Why a validator rejects some requests that we send as intended. A fault that no row matches fails the benchmark."""

import re
from typing import NamedTuple

UNEXPLAINED = "UNEXPLAINED"


class Miss(NamedTuple):
    document: str
    operations: str
    fault: str
    reason: str


_STYLES = "readme-parameters-style"
_MISSES = (
    Miss(
        "discord",
        ".*guild_join_request.*",
        r"is not one of \[\]",
        "Document: `enum: []` allows no value at all. We ignore it.",
    ),
    Miss(
        "discord",
        "create_guild_sticker",
        "Expected a string value, got <class 'list'>",
        "Validator: it crashes on a multipart field whose `type` is a list.",
    ),
    Miss(
        "docker-engine",
        "ContainerCreate|ServiceCreate|ServiceUpdate",
        "Expected type to be dict for value bind",
        "Validator: after the body passes, bravado-core takes an `allOf` around a string for an object.",
    ),
    Miss(
        _STYLES,
        "paths_(matrix|label)_.*",
        "Missing required path parameter",
        "Validator: it finds a matrix or label value only if the template is `{;name}` or `{.name}`.",
    ),
    Miss(
        _STYLES,
        "(query|cookies)_standard|query_form_exploded",
        "object was not sent|^object.* was read as None",
        "Validator: it looks for an exploded object under its own name, which the style leaves out.",
    ),
    Miss(
        _STYLES,
        "cookies_form_.*",
        "dictionary update sequence|routed to /cookies",
        "Document: its path differs from another only by a `#fragment`, so the validator checks it as that one.",
    ),
    Miss(
        _STYLES,
        "query_spaceDelimited_nonExploded",
        "^(array|object).* was read as",
        "Validator: it splits on `%20` after decoding.",
    ),
    Miss(
        _STYLES,
        "form_?[dD]ata_.*",
        "a bytes-like object is required|: b'.* is not of type 'string'",
        "Validator: it does not decode a multipart field that has a `style`.",
    ),
    Miss(
        "readme-polymorphism",
        ".*one_of.*",
        "is valid under each of",
        "Document: its `oneOf` branches overlap, so a value meant for one also fits another.",
    ),
    Miss(
        "slack-web",
        ".*",
        "token is a required parameter",
        "By design: a form's `token` is optional, as the vault's token goes in the Authorization header.",
    ),
    Miss(
        "stripe-2022",
        ".*",
        "was {} and was read as None",
        "By design: a form cannot hold an empty object, such as `alipay: {}`, so nothing is sent for it.",
    ),
)


def explain(document: str, operation: str, faults: list[str]) -> str:
    for miss in _MISSES:
        applies = miss.document == document and re.fullmatch(miss.operations, operation)
        if applies and all(re.search(miss.fault, fault) for fault in faults):
            return miss.reason
    return f"{UNEXPLAINED} in {operation}: {'; '.join(faults)}"
