"""The older `functions` form of a request, put as `tools`. No I/O."""

from pcmcp_llm.messages import Json

_OLDER = ("functions", "function_call")


def modernised(body: Json) -> Json:
    """Of a body that has been checked."""
    newer = {key: value for key, value in body.items() if key not in _OLDER}
    newer["messages"] = _with_ids(body["messages"])
    if is_legacy(body):
        newer["tools"] = [{"type": "function", "function": function} for function in body["functions"]]
        newer["parallel_tool_calls"] = False  # the reply has room for one
        if choice := body.get("function_call"):
            newer["tool_choice"] = {"type": "function", "function": choice} if isinstance(choice, dict) else choice
    return newer


def is_legacy(body: Json) -> bool:
    return bool(body.get("functions")) and not body.get("tools")


def _with_ids(messages: list[Json]) -> list[Json]:
    """An id comes of its call's position, so that a provider's cache of the conversation still matches."""
    newer, call_id = [], ""
    for position, message in enumerate(messages):
        if message.get("function_call") and not message.get("tool_calls"):
            call_id = f"call{position:05}"
            call = {"id": call_id, "type": "function", "function": message["function_call"]}
            message = {"role": "assistant", "content": message.get("content"), "tool_calls": [call]}
        elif message["role"] == "function":
            # A result that answers no call is allowed in the older form only.
            answers = {"role": "tool", "tool_call_id": call_id} if call_id else {"role": "user"}
            message, call_id = {**answers, "content": message.get("content") or ""}, ""
        else:
            call_id = ""
        newer.append(message)
    return newer
