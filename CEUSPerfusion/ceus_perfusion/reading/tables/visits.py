"""The order in time of visits, as people name them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ...errors import InputError

_FIRST = re.compile(r"base ?line|bl|pre([ _-]?(treatment|therapy|op|dose))?|before|first|initial")
_LAST = re.compile(r"post([ _-]?(treatment|therapy|op|dose))?|after|end|final|last|eot|follow[ _-]?up")
_NUMBERED = re.compile(r"(?P<before>\D*?)(?P<number>(?<![\w.])-\d+|\d+(?:[.,]\d+)?)(?P<after>\D*)")
_DAYS = {"min(ute)?s?": 1 / 1440, "h(ours?|rs?)?": 1 / 24, "d(ays?)?": 1, "w(eeks?|ks?)?": 7, "m(onths?|o)?": 30.4}
_DAYS["y(ears?|rs?)?"] = 365.25
_DATE = re.compile(r"(\d{1,4})[-/.](\d{1,2})[-/.](\d{2,4})([ T].*)?")


@dataclass(frozen=True)
class VisitOrder:
    names: list[str]  # first to last
    are_dates: bool = False  # then each patient has visits of their own
    is_certain: bool = True


def order_visits(names: Sequence[str]) -> VisitOrder:
    """``names`` are distinct, in the order in which the table first has them. That stands where they tell none."""
    if all(_DATE.fullmatch(name) for name in names):
        return VisitOrder(_by_date(names), are_dates=True)
    places = {}
    series = set()
    for name in names:
        key = name.casefold()
        if _FIRST.fullmatch(key):
            places[name] = -math.inf
        elif _LAST.fullmatch(key):
            places[name] = math.inf
        elif numbered := _NUMBERED.fullmatch(key):
            word = (numbered["before"] + numbered["after"]).strip(" _-+")
            days = next((days for unit, days in _DAYS.items() if re.fullmatch(unit, word)), None)
            places[name] = float(numbered["number"].replace(",", ".")) * (days or 1)
            series.add("time" if days else word)
    if len(series) <= 1 and len(set(places.values())) == len(names):
        return VisitOrder(sorted(names, key=places.__getitem__))
    baseline_first = sorted(names, key=lambda name: places.get(name) != -math.inf)
    return VisitOrder(baseline_first, is_certain=len(names) == 1)


def _by_date(names: Sequence[str]) -> list[str]:
    """01/02/2025 is in February or in January. Where both fit every date, they must give one order."""
    days = pd.Series([re.sub(r"[/.]", "-", re.split("[ T]", name)[0]) for name in names], index=names)
    orders = set()
    for layout in ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"):
        dates = pd.to_datetime(days, format=layout, errors="coerce")
        if dates.notna().all():
            orders.add(tuple(dates.sort_index().sort_values(kind="stable").index))
    if len(orders) != 1:
        raise InputError("the visits' dates do not tell day from month. Write them as 2025-03-17, or number them.")
    return list(orders.pop())
