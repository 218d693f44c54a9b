"""Values as people type them, in an option, a manifest's cell or a control. Each parser raises ValueError."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

type Parser = Callable[[Any], Any]

MAX_FRAMES = 100_000


def number(low: float = -math.inf, high: float = math.inf) -> Parser:
    def parse(value: Any) -> float:
        try:
            parsed = float(str(value).replace(",", "."))
        except ValueError:
            parsed = math.nan
        if not (math.isfinite(parsed) and low <= parsed <= high):
            raise ValueError("a number" if low == -math.inf else f"a number from {low:g} to {high:g}")
        return parsed

    return parse


def per_axis(low: float, high: float) -> Parser:
    """One number, or two or three. A lone comma between digits, with no point anywhere, is a decimal comma."""

    def parse(value: Any) -> float | tuple[float, ...]:
        if isinstance(value, Iterable) and not isinstance(value, str):
            parts = list(value)
        else:
            text = str(value).strip("()[] ")
            parts = re.split(r",?\s*[x;\\\s]\s*", text)
            if len(parts) == 1 and ("." in text or text.count(",") > 1):
                parts = text.split(",")
        try:
            numbers = tuple(map(number(low, high), parts))
        except ValueError:
            numbers = ()
        if not 1 <= len(numbers) <= 3:
            raise ValueError(f"a number from {low:g} to {high:g}, or one for each axis, such as 0.2,0.3")
        return numbers[0] if len(numbers) == 1 else numbers

    return parse


def whole_number(value: Any) -> int:
    if not re.fullmatch(r"\d{1,9}([.,]0*)?", str(value).strip()):
        raise ValueError("a whole number, 0 or more")
    return int(number()(value))


def word(*words: str) -> Parser:
    def parse(value: Any) -> str:
        parsed = re.sub(r"[_ ]", "-", str(value).strip().lower())
        if parsed not in words:
            raise ValueError(", ".join(words))
        return parsed

    return parse


def either(*parsers: Parser) -> Parser:
    def parse(value: Any) -> Any:
        expected = []
        for parser in parsers:
            try:
                return parser(value)
            except ValueError as error:
                expected.append(str(error))
        raise ValueError(" or ".join(expected))

    return parse


def flag(value: Any) -> bool:
    yes = ("yes", "true", "on", "1")
    no = ("no", "false", "off", "0")
    return word(*yes, *no)(value) in yes


def box(value: Any) -> tuple[int, ...]:
    parts = _parts(value)
    if len(parts) != 4 or not all(part.isdecimal() for part in parts) or not (int(parts[2]) and int(parts[3])):
        raise ValueError("X,Y,W,H in whole pixels")
    return tuple(map(int, parts))


def frames(value: Any) -> tuple[int, ...]:
    listed: set[int] = set()
    for part in _parts(value):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < MAX_FRAMES:
            raise ValueError(f"frame numbers below {MAX_FRAMES} and their ranges, such as 3,10-14")
        listed.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(listed))


def _parts(value: Any) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = ",".join(map(str, value))
    return re.findall(r"[^,;\s]+", re.sub(r"\s*-\s*", "-", str(value)))
