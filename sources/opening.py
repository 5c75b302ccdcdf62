"""Opens any source by name, and applies the user's choices to it, in one place for all of them."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np

from sources.block import Block, Source, SourceError, SourceOptions
from sources.channels import join_iq, pick_channels
from sources.decode import MAX_CHANNELS, TEXT_FORMATS, sample_format
from sources.excerpt import Excerpt
from sources.log import log
from sources.real_or_iq import refusing_real
from sources.settling import Settling

_LIVE_NAME = re.compile(r"[a-z][a-z0-9_+]+://|audio:", re.IGNORECASE)
_READING_OPTIONS = ("format", "rate_hz", "channels", "channel", "iq", "swap_iq", "settle_s")


def open_source(name: str | os.PathLike[str], options: SourceOptions) -> Source:
    """Open a path, `-`, or the address of a live source. Raises `SourceError`."""
    name = os.fspath(name)
    _check(options)
    if is_live_name(name):
        from sources.live import open_live

        source = open_live(name, options)
    else:
        from sources.files import open_file

        source = open_file(name, options)
    try:
        adjusted = AdjustedSource(source, options)
        return adjusted if options.time_s is None else Excerpt(adjusted, options.time_s)
    except BaseException:
        source.close()
        raise


def open_sources(names: Sequence[str], options: SourceOptions) -> Source:
    """As `open_source`. Several files, or a folder, are one history."""
    if len(names) == 1 and not os.path.isdir(names[0]):
        return open_source(names[0], options)
    from sources.history import History, recordings_in

    if address := next(filter(is_live_name, names), None):
        raise SourceError(f"{address} is live: only recordings can be joined into one history")
    paths = recordings_in(names)
    open_one = partial(open_source, options=options)
    return History(paths, open_one) if len(paths) > 1 else open_one(paths[0])


def is_live_name(name: str) -> bool:
    """Whether this is a socket's or a device's address, not a path."""
    return _LIVE_NAME.match(name) is not None


def _check(options: SourceOptions) -> None:
    if options.format is not None and options.format.lower() not in TEXT_FORMATS:
        sample_format(options.format)
    if options.rate_hz is not None and not 0 < options.rate_hz < math.inf:
        raise SourceError(f"the sample rate must be above 0, not {options.rate_hz:g}: try --rate 2.4M")
    if options.center_hz is not None and not math.isfinite(options.center_hz):
        raise SourceError(f"the centre frequency cannot be {options.center_hz}: try --center 433.92M")
    if options.settle_s is not None and not 0 <= options.settle_s < 1e9:
        raise SourceError(f"the settling time cannot be {options.settle_s:g} s: try --settle 50ms")
    if options.time_s is not None and not 0 <= options.time_s[0] < options.time_s[1]:
        first_s, last_s = options.time_s
        raise SourceError(f"--time must run forward from 0 s or later, not from {first_s:g} to {last_s:g} s")
    if options.channels is not None and not 1 <= options.channels <= MAX_CHANNELS:
        raise SourceError(f"--channels must be from 1 to {MAX_CHANNELS}, not {options.channels}")


class AdjustedSource(Source):
    """A source after --channel, --iq, --swap-iq, --rate, --center and --settle.

    Each of its blocks carries the rate and the centre that hold for it, where they are known.
    """

    def __init__(self, source: Source, options: SourceOptions) -> None:
        self._source = source
        self._options = options
        self._disputed: set[str] = set()
        self.live = source.live

        stated = source.info
        self._rows = pick_channels(stated.channels, options.channel)
        self._pair = options.iq and stated.real
        labels = tuple(stated.channels[row] for row in self._rows)
        self.info = replace(stated, channels=labels, origins=dict(stated.origins))
        self.info.options = {key: value for key in _READING_OPTIONS if (value := getattr(options, key))}
        if options.channel:
            self.info.origins["channels"] = "flag"
        if options.iq and stated.real_channels:
            raise SourceError(
                f"--iq joins real channels, and {stated.name} also has complex ones: "
                "pick I and then Q with --channel"
            )
        if self._pair:
            self._describe_pairs()
        if options.swap_iq and self.info.real:
            raise SourceError(f"--swap-iq needs IQ samples, and {stated.name} is real: drop it, or add --iq")
        for field in ("rate_hz", "center_hz"):
            if (value := getattr(options, field)) is not None:
                setattr(self.info, field, value)
                self.info.origins[field] = "flag"
        if stated.origins.get("rate_hz") != "time column":  # its units may be just what the flag supplies
            self._report_disagreement("--rate", options.rate_hz, stated.rate_hz)
        self._report_disagreement("--center", options.center_hz, stated.center_hz)

    def blocks(self, stop: Event, start: int = 0) -> Iterator[Block]:
        if start and self._options.settle_s and (outline := self.outline()):  # a retune may lie just before
            start = next((max(each.start, start) for each in outline if each.stop > start), outline[-1].stop)
        blocks, stated = self._source.blocks(stop, start), self._source.info
        if stated.origins.get("format") == "assumed" and not stated.real and len(stated.channels) == 1:
            blocks = refusing_real(blocks, stated.name)
        if self._options.channel or self._pair or self._options.swap_iq:
            blocks = (replace(block, samples=self._arrange(block.samples)) for block in blocks)
        return self._tuned(blocks)

    def outline(self) -> list[Block] | None:
        outline = self._source.outline()
        return outline and list(self._tuned(outline))

    def close(self) -> None:
        self._source.close()

    def _tuned(self, blocks: Iterable[Block]) -> Iterator[Block]:
        stated, user_rate_hz, user_center_hz = (
            self._source.info,
            self._options.rate_hz,
            self._options.center_hz,
        )
        # A header's centre holds for its own capture only, and a file name's for the whole file.
        usual_center_hz = None if stated.origins.get("center_hz") == "header" else stated.center_hz
        rate_hz, center_hz, first = stated.rate_hz, stated.center_hz, True
        settling = Settling(self._options.settle_s)
        for block in blocks:
            gap, retuned = block.gap, False
            # A flag hides the source's own change, but windows must still not run across it.
            if (new := block.rate_hz or rate_hz) != rate_hz:
                retuned |= not first and rate_hz is not None
                gap |= not first and None not in (user_rate_hz, rate_hz)
                self._report_disagreement("--rate", user_rate_hz, rate_hz := new)
            if (new := usual_center_hz if block.center_hz is None else block.center_hz) != center_hz:
                retuned |= not first and center_hz is not None
                gap |= not first and None not in (user_center_hz, center_hz)
                self._report_disagreement("--center", user_center_hz, center_hz := new)
            first = False
            tuning = user_rate_hz or rate_hz, center_hz if user_center_hz is None else user_center_hz
            if rest := settling.rest_of(
                Block(block.samples, block.start, *tuning, block.utc_ns, gap), retuned
            ):
                yield rest

    def _describe_pairs(self) -> None:
        labels = self.info.channels
        if len(labels) % 2:
            raise SourceError(
                f"--iq needs two real channels, and {self.info.name} gives {len(labels)}: "
                "pick I and then Q with --channel, or give a complex --format"
            )
        pairs = zip(labels[::2], labels[1::2], strict=True)
        numbered = all(label.isdigit() for label in labels)
        self.info.channels = tuple(str(k) if numbered else f"{i} + j {q}" for k, (i, q) in enumerate(pairs))
        skews_s = [self.info.skews_s.get(label, 0.0) for label in labels]
        if skews_s[::2] != skews_s[1::2]:
            raise SourceError(f"{self.info.name} sampled I and Q at different times: read them without --iq")
        self.info.skews_s = {k: s for k, s in zip(self.info.channels, skews_s[::2], strict=True) if s}
        self.info.real = False
        self.info.origins["real"] = "flag"

    def _report_disagreement(self, flag: str, given: float | None, stated: float | None) -> None:
        if given is None or stated is None or flag in self._disputed:
            return
        if not math.isclose(given, stated, rel_tol=1e-9):
            self._disputed.add(flag)
            log.warning(f"{self.info.name} says {stated:.10g} Hz; using {flag} {given:.10g}")

    def _arrange(self, samples: np.ndarray) -> np.ndarray:
        if self._options.channel:
            samples = samples[self._rows]
        if self._pair:
            samples = join_iq(samples[::2], samples[1::2])
        if self._options.swap_iq:
            swapped = join_iq(samples.imag, samples.real)
            real = [self.info.channels.index(label) for label in self.info.real_channels]
            swapped[real] = samples[real]
            samples = swapped
        return samples
