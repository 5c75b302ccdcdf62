"""The account of counted work, which pays for the moves that a window could do without.

Every window looks at its spectrum, adds its plain peaks once, and prunes once. Contests, probes under bands
and further rounds come out of savings.
"""

from tracker.core.jit.compile import kernel
from tracker.core.noise.floor import is_white
from tracker.core.search.detector import Detector
from tracker.core.tracks.memory import Tracks
from tracker.core.tuning import (
    BUSY_TOLERANCE,
    HURRY,
    LONGEST_CONTEST,
    MANY_LINES,
    MOST_DOUBLINGS,
    MOST_SAVED,
    NEWS_AFTER,
    NEWS_SHARE,
    OVERDRAFT,
    PROBE_EVERY,
    PROBE_WORK,
    ROUGH_TOLERANCE,
    TOLERANCE,
    WORK_PER_LINE,
    WORK_PER_WINDOW,
)


@kernel
def open_account(detector: Detector, index: int, on_air: bool) -> bool:
    """Savings grow while they last. Once they are spent, only a periodic probe has work to spare.

    They are put by while a wide signal is on the air, which no lines would explain. Return whether it is time
    for a probe. Going by the window's index lets runs that start at different samples come to agree.
    """
    if not detector.warm_start:
        detector.saved_work = MOST_SAVED
    elif detector.saved_work > 0.0:
        detector.saved_work += WORK_PER_WINDOW + WORK_PER_LINE * detector.tracks.count
    period = int(PROBE_EVERY / min(detector.tracks.elapsed, 1.0))
    probe_due = index % (period << detector.failed_probes) == 0
    detector.put_by = detector.saved_work * (on_air and detector.warm_start)
    detector.saved_work -= detector.put_by
    detector.on_loan = probe_due and detector.saved_work < PROBE_WORK
    detector.saved_work = max(detector.saved_work, PROBE_WORK * probe_due)
    detector.hurried = detector.saved_work <= 0.0
    return probe_due


@kernel
def _has_news(tracks: Tracks) -> bool:
    """Whether a track has just shown that it lasts."""
    for index in range(tracks.count):
        track = tracks.rows[index]
        has_lasted = track.present and track.on_for - tracks.hop < NEWS_AFTER <= track.on_for
        if has_lasted and track.on_for > NEWS_SHARE * track.age:
            return True
    return False


@kernel
def close_account(detector: Detector) -> None:
    """Keep what the window has left.

    A probe that overspends doubles the wait for the next, until the stream is plain again or has a new tone.
    """
    left = 0.0 if detector.hurried else max(work_left(detector), 0.0)
    detector.saved_work = min(detector.put_by or left, MOST_SAVED)
    if left > 0.0 or is_white(detector.floor) or _has_news(detector.tracks):
        detector.failed_probes = 0
    elif detector.on_loan:
        detector.failed_probes = min(detector.failed_probes + 1, MOST_DOUBLINGS)


@kernel
def work_left(detector: Detector) -> float:
    return detector.saved_work - detector.fit.window.work


@kernel
def contest_work(detector: Detector) -> float:
    """What a contest may take before it is cut short."""
    return min(max(work_left(detector), 0.0) + OVERDRAFT, LONGEST_CONTEST)


@kernel
def has_work_left(detector: Detector) -> bool:
    return work_left(detector) > 0.0


@kernel
def refund(detector: Detector, began: int, share: float) -> None:
    """Take a share of the work since `began` off the window's account."""
    detector.saved_work += share * (detector.fit.window.work - began)


@kernel
def leniency(detector: Detector) -> float:
    """What the tolerance of a fit among bands is multiplied by."""
    return 1.0 if has_work_left(detector) else HURRY


@kernel
def fineness(detector: Detector, among_bands: bool, lines: int) -> float:
    """The tolerance of a look. Many lines would go on nudging each other for no gain that shows."""
    if among_bands or not has_work_left(detector):
        return ROUGH_TOLERANCE * leniency(detector)
    return BUSY_TOLERANCE if lines > MANY_LINES else TOLERANCE
