"""A workbook's number or date as its cell shows it: 15% and not 0.15."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

# Quoted or escaped text, a currency, something that shows nothing, or a run of one code.
_TOKEN = re.compile(
    r'"(?P<text>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<code>AM/PM|[#0?][#0?,.]*|(?P<letter>.)(?P=letter)*)",
    re.IGNORECASE,
)
_DATE_CODES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dddd": "%A"}
_DATE_CODES |= {"ddd": "%a", "dd": "%d", "hh": "%H", "nn": "%M", "ss": "%S", "am/pm": "%p"}
# The reader's own settings decide how the first two look. ISO 8601 stands for them, and for eras.
_AS_ISO = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|yyyy\\?-mm\\?-dd|.*(\[[hms]|gg|bb)", re.IGNORECASE)


def shown(value: object, form: str) -> str | None:
    """None where it is shown as it is, or in a format that is not known."""
    if isinstance(value, datetime.timedelta) and (hours := re.match(r"\[(h+)\]:mm(:ss)?", form)):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:0{len(hours[1])}}:{minutes % 60:02}" + (
            f":{seconds:02}" if hours[2] else ""
        )
    if isinstance(value, datetime.date | datetime.time) and not _AS_ISO.match(form):
        return _date(value, _parts(form.partition(";")[0]))
    if not isinstance(value, int | float) or isinstance(value, bool) or not abs(value) < 1e15:
        return None
    if power := re.fullmatch(r"0\.?(0*)E\+00", form):
        return f"{value:.{len(power[1])}E}"
    if mixed := re.fullmatch(r"#\\? (\?+)/\?+", form):
        whole, part = divmod(Fraction(abs(value)).limit_denominator(10 ** len(mixed[1]) - 1), 1)
        text = " ".join(str(one) for one in (whole, part) if one) or "0"
        return f"-{text}" if value < 0 else text
    if re.search(r"(?i)general|^@$|[0#]E[+-]|\?/|\[[<>=]", form):
        return f"{value:.15g}" if isinstance(value, float) and abs(value) > 1e-4 else None
    sections = form.split(";")
    at = 1 if value < 0 else 2 if value == 0 else 0
    text = _number(abs(value), _parts(sections[at if at < len(sections) else 0]))
    return f"-{text}" if value < 0 and not re.search("[-(]", text) else text  # or only in red


def _parts(form: str) -> list[tuple[str, str]]:
    """Each is a code, or else a text that is shown as it is."""
    found = _TOKEN.finditer(form)
    return [(m["code"] or "", m["text"] or m["escaped"] or m["currency"] or "") for m in found]


def _number(value: float, parts: list[tuple[str, str]]) -> str:
    patterns = [code for code, _ in parts if code.startswith(("#", "0"))]
    if len(patterns) != 1:  # a telephone number, or a dash for zero
        return f"{value:.15g}"
    whole, _, decimals = patterns[0].rstrip(",").partition(".")
    thousands = len(patterns[0]) - len(patterns[0].rstrip(","))
    scale = 2 * (("%", "") in parts) - 3 * thousands
    places = min(len(decimals), 10)
    figure = Decimal(f"{value:.15g}").scaleb(scale).quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    before, point, after = f"{figure:{',' if ',' in whole else ''}f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    digits = before.zfill(whole.count("0")) + (point + after if after else "")
    return "".join(digits if code == patterns[0] else code + text for code, text in parts).strip()


def _date(value: datetime.date | datetime.time, parts: list[tuple[str, str]]) -> str:
    codes = [code.lower() for code, _ in parts if code[:1].isalpha()]
    pieces, at = [], 0
    for code, text in parts:
        if not code[:1].isalpha():
            pieces.append(code + text)
            continue
        name = codes[at] * 2 if len(code) == 1 else codes[at]
        before, after = "".join(codes[:at][-1:]), "".join(codes[at + 1 : at + 2])
        if name == "mm" and (before.startswith("h") or after.startswith("s")):
            name = "nn"  # minutes, not a month
        piece = value.strftime(
            "%I" if name == "hh" and "am/pm" in codes else _DATE_CODES.get(name, code)
        )
        pieces.append(piece.removeprefix("0") if len(code) == 1 else piece)
        at += 1
    return "".join(pieces).strip()
