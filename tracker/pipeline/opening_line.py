"""The line that opens a run: what is read, how it is cut up, and which of that was assumed."""

from tracker.pipeline.analysis import Analysis
from tracker.views.units import duration, prefixed


def opening_line(analysis: Analysis) -> str:
    info, window, hop = analysis.info, analysis.window, analysis.hop

    def assumed(field: str, flag: str) -> str:
        return f" (assumed; {flag} sets it)" if info.origins.get(field) == "assumed" else ""

    parts = [f"{'real' if info.real else 'complex'} {info.format}{assumed('format', '--format')}"]
    if len(info.channels) > 1:
        real = f" ({len(info.real_channels)} real)" if info.real_channels else ""
        parts.append(f"{len(info.channels)} channels{real}")
    if info.rate_hz is None:
        parts.append("rate unknown (assumed 1; --rate sets it)")
    else:
        parts.append(f"rate {_exact(info.rate_hz, 'S/s')}{assumed('rate_hz', '--rate')}")
    if info.center_hz is not None:
        parts.append(f"centre {_exact(info.center_hz, 'Hz')}{assumed('center_hz', '--center')}")
    if demod := analysis.settings.demod:
        parts.append(f"demodulated as {demod.upper()}")
    if tacho := analysis.header.tacho:
        pulses = tacho.get("pulses_per_rev")
        scale = f"pulses, {pulses:g} a revolution" if pulses else f"{tacho['rpm_per_unit']:g} rpm per unit"
        parts.append(f"tachometer {tacho['channel']!r} ({scale})")
    if tacho and (revs := tacho.get("window_revs")):
        parts.append(f"window {revs:g}rev, hop {tacho['hop_revs']:g}rev, bin {1 / revs:.3g} orders")
    elif analysis.awaits_tuning:
        parts.append("window and band wait for the stream to tell its tuning (or give --rate and --center)")
    elif analysis.awaits_window:
        parts.append("--window auto waits for the first samples")
    elif info.rate_hz is None:
        parts.append(f"window {window}, hop {hop}, bin {1 / window:.3g} cycles/sample")
    else:
        parts.append(f"window {window} ({duration(window / info.rate_hz)}), hop {hop}")
        parts.append(f"bin {prefixed(info.rate_hz / window, 'Hz')}")
    why = f"; --window auto chose {window}: {reason}" if (reason := analysis.header.window_reason) else ""
    return f"{info.name}: {', '.join(parts)}{why}"


def _exact(value: float, unit: str) -> str:
    """With all the digits that a tuning has, so that a wrong one can be seen."""
    prefix, size = next(
        (p, s) for p, s in (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1)) if abs(value) >= s or s == 1
    )
    return f"{value / size:.9g} {prefix}{unit}"
