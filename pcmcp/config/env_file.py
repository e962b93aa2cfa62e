"""Reads a server's `envFile`."""

import io
from pathlib import Path

from pcmcp.config.text import read_text
from pcmcp.config.variables import Unavailable, Variables
from pcmcp.errors import PcmcpError

MAX_MEBIBYTES = 1


def read_env_file(path: Path, variables: Variables) -> dict[str, str]:
    """The file's values, each of which is also defined in `variables` for whatever follows it."""
    # Not `dotenv_values`: it skips a bad line, and expands from the process's environment, PCMCP_KEY included.
    from dotenv.parser import parse_stream

    try:
        text = read_text(path, max_mebibytes=MAX_MEBIBYTES)
    except PcmcpError as error:
        raise Unavailable(str(error)) from error
    values = {}
    for name, value, (source, first_line), malformed in parse_stream(io.StringIO(text)):
        if malformed or "\0" in source or "=" in (name or ""):
            line = first_line + source.removesuffix(source.lstrip()).count("\n")
            raise Unavailable(f"line {line} of {path} cannot be read. Write it as NAME=value, and close any quote.")
        if name and value is not None:
            values[name] = variables.expand(value)
            variables.define(name, values[name])
    return values
