"""Our units in the Unified Code for Units of Measure (UCUM), which DICOM and Slicer's volumes carry."""

import re

from ..core import Quantity

_ATOMS = {
    "s": "s",
    "min": "min",
    "mm": "mm",
    "mL": "mL",
    "%": "%",
    "1": "1",
    "code": "1",
    "degree": "deg",
    "a.u.": "[arb'U]",
}
_OPERATORS = {" ": ".", "/": "/"}


def ucum_code(quantity: Quantity, signal_unit: str) -> str:
    """What UCUM has no unit for is an annotation in braces. So is dB in a product or a quotient, which it forbids."""
    signal = _ATOMS.get(signal_unit, _annotation(signal_unit))
    if quantity.unit(signal_unit) == "dB":
        return "dB"
    terms = re.split(r"([ /])", quantity.unit_pattern)
    known = _ATOMS | _OPERATORS | {"{}": signal}
    return "".join(known.get(term, _annotation(term)) for term in terms if term) or "1"


def _annotation(words: str) -> str:
    return "{" + re.sub(r"[^A-Za-z0-9]", "", words) + "}"
