import pytest

from pcmcp.config.model import Rate
from pcmcp.config.units import parse_duration, parse_rate, parse_size

NEVER_VALID = ["", "0", "-1", "nan", "inf", "1e999", "soon", "9" * 100_000]


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("1h", 3600), ("90s", 90), ("30d", 2592000), ("1h30m", 5400), ("1 Hour 5 min", 3900), (45, 45), (0.5, 0.5)],
)
def test_durations(written, seconds):
    assert parse_duration(written) == seconds


@pytest.mark.parametrize(
    ("written", "rate"), [("20/h", Rate(20, 3600)), ("5/10m", Rate(5, 600)), ("100 per day", Rate(100, 86400))]
)
def test_rates(written, rate):
    assert parse_rate(written) == rate


@pytest.mark.parametrize(("written", "size"), [("1MB", 10**6), ("1.1 kb", 1100), ("2MiB", 2**21), (512, 512)])
def test_sizes(written, size):
    assert parse_size(written) == size


@pytest.mark.parametrize(
    ("parse", "example", "invalid"),
    [
        (parse_duration, "1h30m", ["0s", "-1h", "1h30", "1y", "h", float("nan"), float("inf"), -1.0, True]),
        (parse_rate, "20/h", ["20", "0/h", "-1/h", "1.5/h", "5/0s", "5/inf", "5/"]),
        (parse_size, "1MB", ["0MB", "0.1", "1XB", "MB", "999999999999GB"]),
    ],
)
def test_a_refusal_shows_valid_forms(parse, example, invalid):
    for written in NEVER_VALID + invalid:
        with pytest.raises(ValueError, match=example):
            parse(written)
