import pytest

from pcmcp.config.load import load_config
from pcmcp.errors import PcmcpError


@pytest.fixture
def load(tmp_path):
    """Save a config and read it back, for a person whose home is /home/ada."""

    def load(content, name="config.yaml", workspace=None, **environ):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, environ={"HOME": "/home/ada", **environ}, workspace=workspace)

    return load


@pytest.fixture
def server(load):
    """Read one server from the inside of a YAML flow mapping."""
    return lambda keys, **options: load(f"mcpServers:\n  a: {{{keys}}}", **options).servers["a"]


@pytest.fixture
def refusal(load, tmp_path):
    """The message that a config is refused with, from the file's name on."""

    def refusal(content, name="config.yaml"):
        with pytest.raises(PcmcpError) as caught:
            load(content, name)
        message = str(caught.value)
        assert message.startswith(str(tmp_path / name))
        assert message.isprintable()
        return message[len(str(tmp_path)) + 1 :]

    return refusal
