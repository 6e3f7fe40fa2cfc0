"""Time zones, which come from several libraries and need not have names."""

import datetime
import re
import zoneinfo
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from ..errors import FileFormatError


def zone_arguments(zone: datetime.tzinfo) -> list[str | float]:
    """A fixed offset in seconds, or a name under which pandas finds a zone with the same clocks."""
    if (offset := zone.utcoffset(None)) is not None:
        return [offset.total_seconds()]
    days = pd.date_range("1970", "2037", freq="D", tz="UTC")
    clocks = days.tz_convert(zone).tz_localize(None)
    for name in _names(zone):
        with suppress(KeyError, ValueError, OSError):  # No zone has that name.
            if days[-1].tz_convert(name).tz_localize(None) == clocks[-1]:
                if days.tz_convert(name).tz_localize(None).equals(clocks):
                    return [name]
    raise FileFormatError(
        f"The time zone {zone!r} cannot be saved, since no named zone has its clocks. Convert the "
        "dates to one that has a name, with .dt.tz_convert, and refit."
    )


def _names(zone: datetime.tzinfo) -> Iterator[str]:
    if name := name_in_file(repr(zone)):
        yield name
    yield str(zone)
    yield from sorted(zoneinfo.available_timezones() - {"localtime"})


def name_in_file(text: str) -> str | None:
    """For dateutil's tzfile('/usr/share/zoneinfo/Europe/Oslo'), pandas' dateutil/Europe/Oslo."""
    found = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?([^/].*)'\)", text)
    return f"dateutil/{found[1]}" if found else None


def read_zone(saved: str | float) -> datetime.tzinfo:
    if isinstance(saved, str):
        return pd.DatetimeTZDtype(tz=saved).tz
    return datetime.timezone(datetime.timedelta(seconds=saved))
