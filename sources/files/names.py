"""What a recording's name says, by the conventions of the programs that write them."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PurePath

from sources.block import StreamInfo
from sources.decode import SampleFormat, find_format, sample_format

_MULTIPLIER = {"": "e0", "k": "e3", "m": "e6", "g": "e9"}
_START, _END = r"(?<![a-z0-9])(?<!\d[.,])", r"(?![a-z0-9])"
_QUANTITY = re.compile(rf"{_START}(\d+(?:[.,]\d+)?) ?([kmg]?)(hz|sps|){_END}")
_FLOAT = r"\d+(?:\.\d+)?(?:e[+-]?\d{1,2})?"
_GQRX = re.compile(r"gqrx_(?P<utc>\d{8}_\d{6})_(?P<center>\d+)_(?P<rate>\d+)_fc")
_INSPECTRUM = re.compile(rf"-f(?P<center>{_FLOAT})-s(?P<rate>{_FLOAT})[-.]")
_KIWI = re.compile(r"(?P<utc>\d{8}t\d{6})z_(?P<center>\d+)(?:_.*)?_iq\.")
_SATDUMP = re.compile(
    r"(?P<utc>\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(?:-\d{3})?)_(?P<rate>\d+)sps_(?P<center>\d+)hz\."
)
_SDRANGEL = re.compile(r"(?P<utc>\d{4}-\d\d-\d\dt\d\d_\d\d_\d\d_\d{3})\.")
_URH_DECIMAL = re.compile(r"(?<=-)(\d{1,3})_(\d+[kmg]?(?:hz|sps))(?=[-.])")
_UTC = re.compile(r"(?<!\d)(\d{8}[_t-]\d{6})z")
_SDR_PROGRAM = re.compile(
    r"baseband_\d+hz|sdruno_|sdrconnect_iq|hdsdr_.*_[ri]f\b|\d\d-[a-z]{3}-\d{4} \d{6}.*hz"
)
_IQ_WORD = re.compile(r"(?<![a-z])iq(?![a-z])")
TYPE_WORD = re.compile(rf"{_START}(c?[fsu](?:8|16|32|64)|[sf]c(?:8|16|32|64)){_END}")


@dataclass(frozen=True, slots=True)
class NameHints:
    """Everything here is None or False unless the name says so."""

    format: SampleFormat | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    utc_ns: int | None = None
    iq: bool = False


def read_name(path: str) -> NameHints:
    """The hints in a file's name, in any letter case."""
    name = PurePath(path).name.lower()
    iq = bool(_IQ_WORD.search(name) or _SDR_PROGRAM.match(name) or _SATDUMP.search(name))
    fixed = next(
        filter(None, (each.search(name) for each in (_GQRX, _INSPECTRUM, _KIWI, _SATDUMP, _SDRANGEL))), None
    )
    fields = fixed.groupdict() if fixed else {}
    rate_hz, center_hz = _quantities(name)
    if "rate" in fields:
        rate_hz = float(fields["rate"])
    if "center" in fields:
        center_hz = float(fields["center"])
    stamp = fields.get("utc") or next(iter(_UTC.findall(name)), None)
    return NameHints(_format(name, iq), rate_hz or None, center_hz, _utc_ns(stamp) if stamp else None, iq)


def fill_from_name(info: StreamInfo, radio: bool) -> None:
    """Take from the name whatever the header left unknown."""
    hints = read_name(info.name)
    if not radio:
        # The numbers in `tone_440Hz.wav` or `rows_100k.csv` are not a tuner's settings.
        in_sps = "sps" in PurePath(info.name).name.lower()
        hints = replace(hints, center_hz=None, rate_hz=hints.rate_hz if in_sps else None)
    for field in ("rate_hz", "center_hz", "utc_ns"):
        if (value := getattr(hints, field)) is not None and getattr(info, field) is None:
            setattr(info, field, value)
            info.origins[field] = "file name"


def _format(name: str, iq: bool) -> SampleFormat | None:
    suffix = PurePath(name).suffix[1:]
    if by_suffix := find_format(suffix):
        return replace(by_suffix, real=False) if _SATDUMP.search(name) else by_suffix
    if _GQRX.search(name) or name.endswith("_fc.raw"):
        return sample_format("cf32")
    words = set(TYPE_WORD.findall(name))
    word = find_format(words.pop()) if len(words) == 1 else None
    # A bare `s16` may mean real samples or the parts of complex ones, unless the name also says `iq`.
    if word is not None and (iq or not word.real):
        return SampleFormat(word.kind, word.bits, real=False)
    return sample_format("cu8") if suffix == "data" and _quantities(name) != (None, None) else None


def _quantities(name: str) -> tuple[float | None, float | None]:
    """Rate and centre. As in rtl_433, a bare `k` is a rate and a bare `M` a centre."""
    values: defaultdict[str, list[float]] = defaultdict(list)
    for number, prefix, unit in _QUANTITY.findall(_URH_DECIMAL.sub(r"\1.\2", name)):
        values[unit or prefix].append(float(number.replace(",", ".") + _MULTIPLIER[prefix]))
    # URH's second `Hz` field is the bandwidth, but nothing tells which of `100M_2.4M` is the centre.
    rates = values["sps"] or values["k"]
    centers = values["hz"] or (values["m"] if len(values["m"]) == 1 else [])
    return rates[0] if len(set(rates)) == 1 else None, centers[0] if centers else None


def _utc_ns(stamp: str) -> int | None:
    digits = re.sub(r"\D", "", stamp)
    try:
        moment = datetime.strptime(digits[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return None
    return int(moment.timestamp()) * 10**9 + int(digits[14:] or 0) * 10**6
