import pytest
from hypothesis import given
from hypothesis import strategies as st
from pcmcp_hosts.credentials import replace_credentials

V = "9f2Kq7Lm04xZ"
SHAPED = "ghp_" + "a1B2" * 9
SECRET_NAMES = (
    "API_KEY apiKey SLACK_BOT_TOKEN DB_PASS PGPASSWORD GITHUB_PAT CLIENT_SECRET X-Api-Key Cookie "
    "AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID USER_TOKEN OPENAI_APIKEY"
)
OTHER_NAMES = (
    "JIRA_USERNAME DB_USER AUTH_USER CLIENT_ID SLACK_TEAM_ID TOKEN_TYPE PUBLIC_KEY JIRA_PROJECT_KEY KEYBOARD AUTHOR"
)


def marked(launch):
    return replace_credentials(launch, lambda found: f"<{found.value}>")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, f"<{V}>") for name in SECRET_NAMES.split()),
        ("Authorization", f"Bearer <{V}>"),
        ("Authorization", f"Basic <{V}==>"),
        ("SECRET_KEY", "</9f2Kq7/Lm04xZ+ab>"),
        ("DB_PASSWORD", "<two words; and a=sign>"),
        ("DB_PASSWORD", f"<to:{V}@x>"),
        ("GH", f"<{SHAPED}>"),
        ("DATABASE_URL", f"postgres://zoe:<{V}>@db/shop"),
        ("DATABASE_URL", "<postgres://zoe:pw@db/shop>"),
        ("DATABASE_URL", "<postgres://postgres:postgres@db/shop>"),
        ("REDIS", f"redis://:<p@{V}>@cache:6379"),
        ("CONNECTION", f"Server=db;User Id=zoe;Password=<{V}>;Encrypt=true"),
        ("OPENAPI_MCP_HEADERS", f'{{"Authorization": "Bearer <{V}>", "Notion-Version": "2022-06-28"}}'),
    ],
)
def test_a_variables_credential_is_found(name, expected):
    assert marked({"env": {name: expected.replace("<", "").replace(">", "")}}) == {"env": {name: expected}}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "zoe.martin-2024") for name in OTHER_NAMES.split()),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/zoe/gcp key.json"),
        ("SSH_KEY", "~/.ssh/id_ed25519"),
        ("SSH_KEY", "C:\\Users\\zoe\\key"),
        ("SSH_AUTH_SOCK", "/run/user/1000/keyring/ssh"),
        ("TOKEN_URL", "https://login.example/oauth/token"),
        ("AUTH_SERVER", "https://login.example"),
        ("MAX_TOKENS", "100000000"),
        ("USE_AUTH", "disabled"),
        ("API_KEY", "${env:API_KEY}"),
        ("API_KEY", "${secret:some_api_key}"),
        ("API_KEY", "op://work/github/token"),
        ("API_KEY", ""),
        ("Authorization", "Bearer ${input:token}"),
        ("DATABASE_URL", "postgres://zoe:${env:PW}@db/shop"),
        ("REPOSITORY", "ssh://git@host.example/team/repo"),
    ],
)
def test_other_settings_stay(name, value):
    assert marked({"env": {name: value}}) == {"env": {name: value}}


@pytest.mark.parametrize(
    "expected",
    [
        ["--api-key", f"<{V}>", "--user", "zoe.martin-2024"],
        [f"--access-token=<{V}>"],
        ["--no-auth", "some-folder", "--token", "--verbose"],
        ["run", "-e", f"API_TOKEN=<{V}>", "-e", "OTHER_TOKEN", "acme/token-server:20240101"],
        ["run", "token-server:20240101"],
        ["--header", f"Authorization: Bearer <{V}>"],
        ["--config", f'{{"braveApiKey":"<{V}>","name":"zoe.martin"}}'],
        ["-c", f"TOKEN=<{V}> exec server --password <{V}2> --port 80"],
        [f"https://x.example/mcp?profile=zoe-martin&api_key=<{V}>&v=2"],
        [f"https://x.example/s/<{V * 3}>/mcp"],
    ],
    ids=" ".join,
)
def test_arguments(expected):
    assert marked({"args": [arg.replace("<", "").replace(">", "") for arg in expected]}) == {"args": expected}


PIECES = [
    "token",
    "API_KEY",
    "--password",
    "=",
    ":",
    " ",
    '"',
    "://",
    "u:",
    "@",
    ";",
    "&",
    "Bearer ",
    "${A}",
    V,
    SHAPED,
]


@given(st.sampled_from(["TOKEN", "OTHER"]), st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_whatever_is_taken_out_fits_back_and_holds_no_variable(name, text):
    launch = {"env": {name: text}, "args": [f"--{name}", text]}
    assert replace_credentials(launch, lambda found: found.value.replace("${", "!")) == launch
