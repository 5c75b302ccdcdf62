"""Tells what kind of file this is: by its first bytes, then the user's --format, then its name."""

import codecs
import os
import re
from pathlib import PurePath

from sources.block import SourceError, SourceOptions
from sources.decode import TEXT_FORMATS
from sources.files.names import read_name

HEAD_BYTES = 4096
SIGMF_ARCHIVE, SIGMF_META, SIGMF_DATA = ".sigmf", ".sigmf-meta", ".sigmf-data"
DETACHED = ".hdr"
"""Added to a file's name, it gives the file in which GNU Radio keeps its headers."""

PORTAPACK = (".c16", ".c8")
"""Raw samples whose settings may be in a `.TXT` beside them."""
RESULTS_MARK = b'{"type":"header"'
"""In the metadata of a Parquet file, it marks our own results."""
RESULTS_CURE = "is not a recording: `ordertrack plot` reads saved results"

_BY_MAGIC = {
    "wav": rb"(RIFF|RF64|BW64)....WAVE",
    "npy": rb"\x93NUMPY",
    "gnuradio": rb"[\x07\x09]\x07\x02\x00.(version|rx_rate|rx_time|size|type|cplx|strt|bytes)",
    "sound": rb"fLaC[\x00\x80]|OggS\x00|ID3[\x02-\x04]\x00|FORM....AIF[FC]|RIFX....WAVE",
    "arrays.matlab": rb"MATLAB \d\.\d MAT-file|[ -~]{16}.{108}(\x00[\x01\x02]IM|[\x01\x02]\x00MI)",
    "arrays.hdf5": rb"\x89HDF\r\n\x1a\n",
    "arrays.parquet": rb"PAR1\x15",
    "arrays.tdms": rb"TDSm.\x00\x00\x00",
    "arrays.lvm": rb"(\xef\xbb\xbf)?LabVIEW Measurement",
    "arrays.edf": rb"(0 {7}|\xffBIOSEMI).{160}[ \d]\d\D[ \d]\d\D",
    "arrays.uff": rb"\s* {4}-1 *\r?\n +(58b?|151|164)\b[^\n]*\n[^\n]*[A-Za-z]",
}
_BY_SUFFIX = {
    "wav": ("wav", "wave", "rf64"),
    "npy": ("npy",),
    "sdriq": ("sdriq",),
    "sound": ("flac", "ogg", "oga", "opus", "mp3", "aif", "aiff", "au", "caf", "w64"),
    "table": ("csv", "tsv", "tab", "txt", "asc", "lvm", "prn"),
    "table.xlsx": ("xlsx", "xlsm"),
    "arrays.matlab": ("mat",),
    "arrays.npz": ("npz",),
    "arrays.hdf5": ("h5", "hdf5"),
    "arrays.parquet": ("parquet",),
    "arrays.tdms": ("tdms",),
    "arrays.edf": ("edf", "bdf"),
    "arrays.uff": ("uff", "unv", "uff58"),
    "arrays.comtrade": ("cff",),
}
_EXPORT = "file, which is not read: export its samples as CSV"
_CURES = {
    ("gz", "bz2", "xz", "zst", "zip", "7z", "tgz", "tar"): "is an archive: unpack it first",
    ("xls", "ods"): "is a spreadsheet of a kind that is not read: save it as .xlsx or CSV",
    ("jsonl",): RESULTS_CURE,
    ("sigmf-collection",): "is a SigMF collection: name one of the recordings that it lists",
    ("tdms_index",): "is only an index: name the .tdms file",
    ("trc", "wfm", "dxd", "dxz", "d7d"): f"is an instrument's own {_EXPORT}",
}
_FOREIGN = {
    rb"(?i)(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)*<(!doctype html|html|head)\b": (
        "is a web page (HTML), not a recording: download the file itself"
    ),
    rb"(\xef\xbb\xbf)?\s*<\?xml": "is XML, which is not read: export the samples as CSV",
    rb"SIMPLE  = +[TF]": "is FITS, which is not read: save its data with numpy.save",
    rb"BLUE(EEEI|IEEE)": "is MIDAS BLUE, which is not read: convert it to SigMF",
    rb"(#[^\n]*\n)?# name: \w+\r?\n# type: ": "is Octave's text format, which is not read: use save -v7",
    rb"Octave-1-[LB]": "is Octave's binary format, which is not read: use save -v7",
    rb".{0,32}WAVEDESC\0": f"is a LeCroy waveform {_EXPORT}",
    rb"(\x0f\x0f|\xf0\xf0):WFM#|:WFMP(RE)?:": f"is a Tektronix waveform {_EXPORT}",
    rb"[\xa1\xa5]\xa5([\x008]\0|\xa4\x01)|\x01\xff\xff\xff.{4}(DS|MSO)": f"is a Rigol waveform {_EXPORT}",
    rb"RG0\d.{5}\0{3}": f"is a Rigol waveform {_EXPORT}",
    rb"AG\d\d.{5}\0{3}": f"is a Keysight waveform {_EXPORT}",
    rb"MULTI_STREAM_FILE": f"is a Dewesoft {_EXPORT}",
    rb"(MDF {5}|UnFinMF )\d\.\d": f"is an ASAM MDF {_EXPORT}",
    rb"[\d \0]{6}[DRQM][ \0][ \w]{12}.?[\x07\x08]|MS\x03.{5}.[\x07\x08]": f"is a miniSEED {_EXPORT}",
    rb"XDF:[\x01\x04\x08]": f"is an XDF {_EXPORT}",
    rb"CDF[\x01\x02\x05]": "is classic netCDF, which is not read: convert it with nccopy -k nc4",
    rb"version https://git-lfs": "is a Git LFS pointer, not the recording: run git lfs pull",
    rb"%PDF-\d|\x89PNG\r\n|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)": "is a PDF or a picture, not a recording",
}
_COMTRADE = re.compile(rb"[^\n]*\n *\d+, *\d+A, *\d+D", re.IGNORECASE)
RAW_SUFFIXES = (".raw", ".bin", ".iq", ".dat", ".data", ".pcm")
_NUMERIC_LINE = re.compile(rb"^[-+ \t\"]*\d[-+.,;:/|\" \t\r\deETZ]*($|>)", re.MULTILINE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f\x7f]")
_DIGIT_LINE = re.compile(rb"\d\W*$", re.MULTILINE)


def kind_of(name: str, head: bytes, options: SourceOptions) -> str:
    """The name of the module in this package that reads the file."""
    suffix = PurePath(name).suffix.lower()
    if suffix in (SIGMF_ARCHIVE, SIGMF_META, SIGMF_DATA):
        return "sigmf"
    if options.format and options.format.lower() in TEXT_FORMATS:
        return "table"
    if by_magic := kind_by_magic(head):
        return by_magic
    if has_detached_header(name):
        return "gnuradio"
    if suffix in (".cfg", ".dat") and not options.format and comtrade_settings(name):
        return "arrays.comtrade"
    by_suffix = next((kind for kind, suffixes in _BY_SUFFIX.items() if suffix[1:] in suffixes), None)
    if options.format:
        return by_suffix if by_suffix == "sound" or (by_suffix == "table" and is_text(head)) else "raw"
    for signature, cure in _FOREIGN.items():
        if re.match(signature, head, re.DOTALL):
            raise SourceError(f"{name} {cure}")
    if by_suffix:
        return by_suffix
    for suffixes, cure in _CURES.items():
        if suffix[1:] in suffixes:
            raise SourceError(f"{name} {cure}")
    return "table" if read_name(name).format is None and is_text(head) else "raw"


def looks_like_recording(name: str, head: bytes) -> bool:
    """Raw files of unknown type count, so that they are read with --format or reported, never passed over."""
    suffix = PurePath(name).suffix.lower()
    if suffix in (".txt", ".log", ""):
        return len(_NUMERIC_LINE.findall(head.replace(b"\0", b""))) > 4 or not (
            suffix or is_text(head + b"0")
        )
    try:
        kind = kind_of(name, head, SourceOptions())
    except SourceError:
        return suffix in RAW_SUFFIXES
    if kind == "arrays.comtrade":
        return suffix != ".dat"
    if kind == "arrays.parquet":
        with open(name, "rb") as file:  # its metadata are at its end
            file.seek(max(os.path.getsize(name) - (1 << 16), 0))
            return RESULTS_MARK not in file.read()
    by_contents = kind == "raw" or (kind == "table" and suffix[1:] not in _BY_SUFFIX["table"])
    return not by_contents or suffix in RAW_SUFFIXES or read_name(name).format is not None


def kind_by_magic(head: bytes) -> str | None:
    return next((kind for kind, magic in _BY_MAGIC.items() if re.match(magic, head, re.DOTALL)), None)


def has_detached_header(name: str) -> bool:
    if not os.path.isfile(name + DETACHED):
        return False
    with open(name + DETACHED, "rb") as file:
        return kind_by_magic(file.read(HEAD_BYTES)) == "gnuradio"


def sibling(name: str, suffix: str) -> str | None:
    """The file of the same stem with this suffix, in either case."""
    paths = (os.path.splitext(name)[0] + each for each in (suffix, suffix.upper()))
    return next(filter(os.path.isfile, paths), None)


def comtrade_settings(name: str) -> str | None:
    """The `.cfg` of a COMTRADE record, given either of its files."""
    if path := sibling(name, ".cfg"):
        with open(path, "rb") as file:
            return path if _COMTRADE.match(file.read(HEAD_BYTES)) else None
    return None


def sigmf_partner(name: str) -> str:
    """The other file of a SigMF pair."""
    other = "data" if name.lower().endswith(SIGMF_META) else "meta"
    return name[:-4] + (other.upper() if name[-4:].isupper() else other)


def is_text(head: bytes) -> bool:
    """Whether these are lines with numbers. Binary samples nearly always hold a control character."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.replace(b"\0", b"")
    return not _CONTROL.search(head) and bool(_DIGIT_LINE.search(head))
