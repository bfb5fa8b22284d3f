"""When a statement stops being true, and whether a question looks back."""

import calendar
import re
from datetime import date, datetime, time, timedelta

from turnkeep.profile.wording import Rule, any_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_COUNTS = {
    **dict(zip(("one", "two", "three", "four", "five", "six"), range(1, 7), strict=True)),
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
    "twelve": 12,
    "a": 1,
    "an": 1,
    "a couple of": 3,
    "a few": 5,
    "few": 5,
    "couple of": 3,
}
_UNIT_DAYS = {"minute": 0, "hour": 1, "day": 1, "night": 1, "week": 7, "month": 31, "year": 366}
_UNIT_DAYS["fortnight"] = 14
_SHORT_DAY = re.compile(r"\b(on|next|this|until|till|by) (mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b")
MONTH = any_of(
    """jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)?
    sep(?:t|tember)? oct(?:ober)? nov(?:ember)? dec(?:ember)?"""
)
# The month in which each is surely over, north of the equator.
_SEASON_ENDS = {"spring": 6, "summer": 9, "autumn": 12, "fall": 12, "winter": 3}
_ORDINAL = "(?:st|nd|rd|th)"
_WHEN = Rule(
    r"\b(?:(?P<after>day after tomorrow)|(?P<tomorrow>tomorrow)"
    r"|(?P<today>today|tonight|this (?:morning|afternoon|evening))"
    rf"|(?P<next_day>next )?(?P<weekday>{'|'.join(WEEKDAYS)})"
    r"|(?P<which>this|next|(?:end|rest) of the|(?:for|over|at) the(?= weekend))"
    rf" (?P<period>weekend|week|month|year|{'|'.join(_SEASON_ENDS)})"
    rf"|(?:in|for the next|for another|for) (?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
    rf"(?: more)? (?P<unit>{'|'.join(_UNIT_DAYS)})s?(?! (?:an?|per|now)\b)"
    r"|(?:on|until|by|due) (?P<first>\d\d?)/(?P<second>\d\d?)(?!/)"
    r"|(?P<iso>\d{4}-\d\d-\d\d)"
    rf"|(?:(?P<day>\d\d?){_ORDINAL}? (?:of )?(?P<month>{MONTH})"
    rf"|(?P<month_first>{MONTH}) (?:the )?(?:\d\d? ?[-–] ?)?(?P<day_last>\d\d?){_ORDINAL}?"
    rf"|(?:in|until|till|through|this|next|end of) (?P<whole_month>{MONTH})"
    rf"(?! \d\d?{_ORDINAL}?\b))"
    r"(?:,? (?P<year>20\d\d))?"
    rf"|(?:on|until|by) the (?P<nth>\d\d?){_ORDINAL}(?! (?:of|floor)))\b"
)
# A date that starts something, lies behind or comes round again ends nothing.
_NO_END = re.compile(
    r"\b(?:every|each|since|starting|as of|last|ago|born|birthday is|anniversary is|always|never"
    r"|usually|named|called|onwards?|from (?:now|today|tomorrow)(?! (?:to|until))"
    r"|\w+day (?:morning|afternoon|evening|night)s)\b"
)
_YEARS_BACK = re.compile(
    r"\b(?:in (?P<year>(?:19|20)\d\d)|years ago|when i was|as a (?:child|kid|teenager))\b"
)
_LOOKS_BACK = re.compile(
    r"\b(?:used? to|before|previous(?:ly)?|former(?:ly)?|earlier|ago|back (?:then|when|in)|ever"
    r"|in the past|history|originally|old|last|yesterday|did|was|were|had|prior|in (?:19|20)\d\d"
    r"|have i (?:lived|worked|been)|antes|avant|früher|vorher|раньше)\b"
    r"|以前|之前|曾经|过去|昔|예전",
    re.IGNORECASE,
)


def asks_about_the_past(text: str) -> bool:
    """Whether superseded and expired facts may answer this message."""
    return _LOOKS_BACK.search(text) is not None


def lies_years_back(clause: str, said: datetime) -> bool:
    found = _YEARS_BACK.search(clause)
    return found is not None and int(found["year"] or 0) < said.year - 1


def expiry(clause: str, said: datetime) -> datetime | None:
    """When the last day that a plain clause names is over, in the speaker's time zone."""
    mentions = list(_WHEN.compiled.finditer(_SHORT_DAY.sub(_full_day, clause)))
    if not mentions or _NO_END.search(clause):
        return None
    try:
        # A span runs from the day named beside it: "on Friday for a week".
        spans = [when for when in mentions if when["unit"] and when[0].startswith("for")]
        days = (_last_day(when, said.date()) for when in mentions if when not in spans)
        start = max(days, default=said.date())
        return end_of(max((_last_day(span, start) for span in spans), default=start), said)
    except (ValueError, OverflowError):  # such as 31 February
        return None


def _full_day(short: re.Match[str]) -> str:
    return f"{short[1]} {next(day for day in WEEKDAYS if day.startswith(short[2]))}"


def end_of(day: date, said: datetime) -> datetime:
    return datetime.combine(day + timedelta(days=1), time(), said.tzinfo)


def _last_day(when: re.Match[str], today: date) -> date:
    """Where a phrase has two readings, the later one."""
    if when["iso"]:
        return date.fromisoformat(when["iso"])
    if name := when["month"] or when["month_first"] or when["whole_month"]:
        month, day = _MONTHS.index(name[:3]) + 1, when["day"] or when["day_last"]
        year = int(when["year"] or _next_year_with(month, int(day or 31), today))
        return date(year, month, int(day)) if day else _month_end(date(year, month, 1))
    if when["first"]:
        return _numbered_day(int(when["first"]), int(when["second"]), today)
    if when["nth"]:
        day = int(when["nth"])
        return (today if day >= today.day else _next_month(today)).replace(day=day)
    ahead = when["which"] == "next"
    if month := _SEASON_ENDS.get(when["period"], 0):
        end = _month_end(date(_next_year_with(month, 31, today), month, 1))
        under_way = (end - today).days < 125
        return _month_end(date(end.year + (ahead and under_way), month, 1))
    if when["period"] == "year":
        return date(today.year + ahead, 12, 31)
    if when["period"] == "month":
        return _month_end(_next_month(today) if ahead else today)
    if when["period"]:
        # On a Sunday, "this week" is the one about to start.
        days = (6 - today.weekday() or 7 * (when["period"] == "week" and not ahead)) + 7 * ahead
    elif when["weekday"]:
        wanted = WEEKDAYS.index(when["weekday"])
        days = (wanted - today.weekday()) % 7 or 7
        days += 7 * bool(when["next_day"] and wanted > today.weekday())
    elif when["unit"]:
        days = (_COUNTS.get(when["count"]) or int(when["count"])) * _UNIT_DAYS[when["unit"]]
        days = days // 24 + 1 if when["unit"] == "hour" else days
    else:
        days = 2 if when["after"] else 1 if when["tomorrow"] else 0
    return today + timedelta(days=days)


def _numbered_day(first: int, second: int, today: date) -> date:
    """Day and month come in either order, by country."""
    readings = ((first, second), (second, first))
    return max(
        date(_next_year_with(month, day, today), month, day)
        for month, day in readings
        if month <= 12
    )


def _next_year_with(month: int, day: int, today: date) -> int:
    return today.year + ((month, day) < (today.month, today.day))


def _month_end(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def _next_month(day: date) -> date:
    return _month_end(day) + timedelta(days=1)
