"""What a column's name says, in a table of curves."""

import re

from ..units import SECONDS_PER

_TIME_WORDS = {"time", "times", "t", "timestamp", "timestamps", "zeit", "temps", "tiempo", "tempo", "elapsed"}
_CLOCK_WORDS = {"h", "hh", "m", "mm", "ss"}
_QUALIFIERS = {"absolute", "abs", "relative", "rel", "interval", "array", "stamp", "in", "acquisition", "trigger",
               "video", "clip"}  # fmt: skip
COUNTER_WORDS = {"frame", "frames", "index", "idx", "id", "sample", "point", "points", "number", "no", "nr", "row",
                 "image", "slice"}  # fmt: skip
_AMBIGUOUS_UNITS = {"min", "second", "us"}  # also a minimum, a second lesion and ultrasound
_LONGEST_NAME = 80


def words_of(name: str) -> list[str]:
    """In lower case; also those of camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|S$)", " ", name[:_LONGEST_NAME])
    return re.findall(r"[^\W_]+", spaced.lower())


def stated_unit(name: str) -> str:
    """What ends the name in brackets; or dB, which needs none."""
    match = re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$|[\s_/](db)$", name, re.IGNORECASE)
    unit = (match[1] or match[2]).strip() if match else ""
    return "dB" if unit.lower() == "db" else unit


def time_units(name: str) -> set[float]:
    """The seconds in each unit of time that it names. One in brackets decides, as in Time after 2 min (s)."""
    in_brackets = {SECONDS_PER[word] for word in words_of(stated_unit(name)) if word in SECONDS_PER}
    return in_brackets or {SECONDS_PER[word] for word in words_of(name) if word in SECONDS_PER}


def names_time(name: str) -> bool:
    """Whether it says time and nothing else."""
    words = set(words_of(name))
    says_time = words & _TIME_WORDS or words & (SECONDS_PER.keys() - _AMBIGUOUS_UNITS) or {"mm", "ss"} <= words
    return bool(says_time) and words <= _TIME_WORDS | _CLOCK_WORDS | _QUALIFIERS | COUNTER_WORDS | SECONDS_PER.keys()


def may_name_time(name: str) -> bool:
    """Also Time since injection, or a word of any language with a unit of time."""
    unit = stated_unit(name).lower()
    has_time_unit = unit in SECONDS_PER and unit != "us"
    return names_time(name) or has_time_unit or bool(set(words_of(name)) & (_TIME_WORDS - {"t"}))


def time_likelihood(name: str) -> int:
    """2 for Time (s); 1 for Time to peak, or for a bare unit, which may stand in a row of units; else 0."""
    is_sure = names_time(name) and bool(set(words_of(name)) & _TIME_WORDS)
    return 2 if is_sure else int(may_name_time(name))
