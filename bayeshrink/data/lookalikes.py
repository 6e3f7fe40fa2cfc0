"""Text that was surely meant as numbers or dates, in the spellings of many countries."""

import re
from collections.abc import Mapping

_SIGN = "[-+\u2212\u2013]?"
_MONEY = r"(?:[A-Z]{0,2}[$¢£¥\u20a0-\u20bf]|CHF|EUR|GBP|JPY|USD|Fr\.|Rs\.?|kr\.?|zł|Kč|Ft|[円元])"
_DIGITS = r"[.,]?\d[\d,.\s'\u2019_]*(?:[eE][-+]?\d+)?"
_NUMBER = rf"\(?{_SIGN}{_MONEY}?\s*{_SIGN}{_DIGITS}\s*(?:[%‰]|{_MONEY})?\)?(?:(?<=\d\d)-|,-)?"

_WORD, _GAP, _YEAR = r"[^\W\d_]{3,10}", r"(?:[-/., ]*| de )", r"(?:19|20)\d\d"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th|er)?"
_DAYS = (
    r"\d{4}(?:[-/.]\d\d?){2}",
    r"(?:\d\d?[-/.] ?){2}\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",
    rf"{_DAY}{_GAP}(?:{_WORD}{_GAP}{_YEAR}|{_MONTH}{_GAP}\d\d)",
    rf"{_MONTH}{_GAP}{_DAY}[-/., ]+{_YEAR}|{_YEAR}{_GAP}{_MONTH}{_GAP}\d\d?",
    r"\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]",
)
_DATE = rf"(?:{_WORD}\.?,? )?(?:{'|'.join(_DAYS)})(?:(?:,? |[T:]| at )\d.*)?"

# A few doses ("10 mg") or times ("9:30") make an ordinary factor. Many do not.
_FEW = 20
_QUANTITY = rf"[<>≤≥~]?\s*{_NUMBER}\s*(?:[^\W\d_]|[°/²³]){{0,5}}"
_CLOCK = r"\d+(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[aApP][mM])?"

# What is meant, its pattern, the pandas function that converts it, and how many levels may pass.
_LOOKALIKES = (
    ("dates", _DATE, "to_datetime", 0),
    ("numbers", _NUMBER, "to_numeric", 0),
    ("times", _CLOCK, "to_timedelta", 2 * 24),
    ("numbers", rf"(?=.*[., ]){_QUANTITY}|{_NUMBER}", "to_numeric", _FEW),
)


def lookalike(rows: Mapping[str, int]) -> tuple[str, str, list[str]] | None:
    """What most labels, or most rows, look like; its converter; and the labels that do not."""
    labels = [label for label in rows if len(label) < 60 and re.search(r"\d", label)]
    for meant, pattern, converter, few in _LOOKALIKES if labels else ():
        alike = {label for label in labels if re.fullmatch(pattern, label.strip())}
        most = 2 * len(alike) > len(rows) or 2 * sum(rows[a] for a in alike) > sum(rows.values())
        if most and len(alike) > few:
            return meant, converter, sorted(rows.keys() - alike)
    return None


def seldom_repeated(rows: Mapping[str, int]) -> bool:
    """Labels with digits, most of which have one row: whatever their spelling, they measure."""
    alone = sum(count == 1 and bool(re.search(r"\d", label)) for label, count in rows.items())
    return alone > _FEW and 2 * alone > sum(rows.values())
