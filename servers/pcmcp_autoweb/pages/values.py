"""What a browser makes of the text put into each type of input: the standard's value sanitisation."""

import calendar
import math
import re
from collections.abc import Callable
from datetime import date
from decimal import ROUND_FLOOR, Decimal

SPACE = "\t\n\f\r "
FORMATS = {
    "number": "a number",
    "range": "a number",
    "date": "YYYY-MM-DD",
    "month": "YYYY-MM",
    "week": "YYYY-Www",
    "time": "HH:MM or HH:MM:SS",
    "datetime-local": "YYYY-MM-DDTHH:MM",
    "color": "#rrggbb",
}

_NUMBER = re.compile(r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.A)
_DATE = re.compile(r"(\d{4,6})-(0[1-9]|1[0-2])-(\d\d)", re.A)
_WEEK = re.compile(r"(\d{4,6})-W(\d\d)", re.A)
_TIME = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,3})?)?", re.A)
_COLOR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")


def number(text: str) -> Decimal | None:
    return Decimal(text) if len(text) < 400 and _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def is_well_formed(input_type: str, text: str) -> bool:
    return input_type not in _CHECKS or _CHECKS[input_type](text)


def sanitise(input_type: str, text: str, rules: dict[str, str]) -> str:
    if input_type in ("hidden", "textarea"):
        return text
    if input_type == "range":
        return _within_range(number(text), rules)
    if not is_well_formed(input_type, text):
        return "#000000" if input_type == "color" else ""
    text = text.replace("\r", "").replace("\n", "")
    if input_type == "email" and "multiple" in rules:
        return ",".join(address.strip(SPACE) for address in text.split(","))
    return _NORMAL_FORMS.get(input_type, str)(text)


def _like(year: str) -> int:
    """A year that `datetime` can hold, with the same calendar."""
    return 2000 + int(year) % 400


def _is_date(text: str) -> bool:
    found = _DATE.fullmatch(text)
    if not found or not int(found[1]):
        return False
    return 1 <= int(found[3]) <= calendar.monthrange(_like(found[1]), int(found[2]))[1]


def _is_week(text: str) -> bool:
    found = _WEEK.fullmatch(text)
    if not found or not int(found[1]):
        return False
    return 1 <= int(found[2]) <= date(_like(found[1]), 12, 28).isocalendar().week


def _is_date_and_time(text: str) -> bool:
    day, _, time = text.replace(" ", "T").partition("T")
    return _is_date(day) and bool(_TIME.fullmatch(time))


def _shortest_date_and_time(text: str) -> str:
    text = text.replace(" ", "T")
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return text.removesuffix(":00") if text.count(":") == 2 else text


def _six_digit_color(text: str) -> str:
    return (text if len(text) == 7 else "#" + "".join(digit * 2 for digit in text[1:])).lower()


def _within_range(value: Decimal | None, rules: dict[str, str]) -> str:
    low, high, step, initial = (number(rules.get(name, "")) for name in ("min", "max", "step", "value"))
    base = next((start for start in (low, initial) if start is not None), Decimal(0))
    low = low or Decimal(0)
    high = max(low, Decimal(100) if high is None else high)
    value = (low + high) / 2 if value is None else min(max(value, low), high)
    if rules.get("step", "").lower() != "any":
        step = step if step and step > 0 else Decimal(1)
        nearest = base + ((value - base) / step + Decimal("0.5")).to_integral_value(ROUND_FLOOR) * step
        value = next((near for near in (nearest, nearest - step, nearest + step) if low <= near <= high), value)
    return f"{value.normalize():f}"


_CHECKS: dict[str, Callable[[str], bool]] = {
    "number": lambda text: number(text) is not None,
    "range": lambda text: number(text) is not None,
    "date": _is_date,
    "month": lambda text: _is_date(f"{text}-01"),
    "week": _is_week,
    "time": lambda text: bool(_TIME.fullmatch(text)),
    "datetime-local": _is_date_and_time,
    "color": lambda text: bool(_COLOR.fullmatch(text)),
}
_NORMAL_FORMS: dict[str, Callable[[str], str]] = {
    "email": lambda text: text.strip(SPACE),
    "url": lambda text: text.strip(SPACE),
    "datetime-local": _shortest_date_and_time,
    "color": _six_digit_color,
}
