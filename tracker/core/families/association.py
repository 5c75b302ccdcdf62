"""Says which family each of a window's combs, or a lone line, belongs to."""

from tracker.core.families import tuning
from tracker.core.families.memory import (
    NONE,
    Families,
    Family,
    open_family,
    renumber,
)
from tracker.core.families.pool import Comb, Pool
from tracker.core.jit.compile import kernel
from tracker.core.solver.model import Fit, Line
from tracker.core.tracks.association import freq_noise


@kernel
def _may_pass_to(family: Family, host: Line) -> bool:
    """Not to a far weaker comb, such as a steady one that a run-up has just crossed."""
    return not family.grouped and host.energy > tuning.CONTINUING_SHARE * family.strongest


@kernel
def _continued(families: Families, comb: Comb, host: Line) -> int:
    """The family that a new comb continues: the nearest, else the one whose member is its strongest, `host`,
    else one at a whole ratio. The last two keep their octave, and their index is negated for renumbering."""
    nearest, least = 0, tuning.SAME_SHARE
    for index in range(1, len(families.rows)):
        family = families.rows[index]
        if (
            family.live
            and not (family.grouped or family.proposed)
            and abs(comb.freq / family.expected - 1.0) < least
        ):
            nearest, least = index, abs(comb.freq / family.expected - 1.0)
    if nearest:
        return nearest
    track = families.tracks.rows[max(host.track, 0)]
    is_member = host.track >= 0 and track.present and track.family > 0 and track.harmonic > 0
    if is_member and _may_pass_to(families.rows[track.family], host):
        families.rows[track.family].octave *= host.harmonic / track.harmonic
        return -track.family
    for index in range(1, len(families.rows)):
        family = families.rows[index]
        if family.live and family.named and _may_pass_to(family, host):
            for whole in range(2, tuning.MOST_RATIO + 1):
                for ratio in (float(whole), 1.0 / whole):
                    if abs(ratio * comb.freq / family.expected - 1.0) < tuning.NEAR_SHARE:
                        family.octave *= ratio
                        return -index
    return 0


@kernel
def take_combs(pool: Pool, fit: Fit) -> None:
    """Give each comb to a family, and its lines that family's index."""
    families = pool.families
    for k in range(fit.count):
        fit.lines[k].family *= -1
    for c in range(pool.found):  # those that were carried have their families already
        families.rows[pool.combs[c].family].grouped = pool.combs[c].family > 0
    for c in range(pool.found):
        comb, host = pool.combs[c], NONE
        for k in range(fit.count):
            is_member = fit.lines[k].family == -1 - c and fit.lines[k].harmonic > 0
            if is_member and (host == NONE or fit.lines[k].energy > fit.lines[host].energy):
                host = k
        index = comb.family or _continued(families, comb, fit.lines[host])
        if index <= 0:
            index = -index or open_family(families)
            fit.window.overflowed |= not index
            if index:
                renumber(families, index, comb.freq, fit.lines[host].harmonic)
        family = families.rows[index]
        family.freq, family.freq_var, family.slack = comb.freq, comb.var, comb.slack
        family.stretch = comb.stretch
        family.grouped, family.proposed, family.profit = index > 0, False, comb.profit
        for k in range(fit.count):
            if fit.lines[k].family == -1 - c:
                fit.lines[k].family = index


@kernel
def take_lone_members(families: Families, fit: Fit) -> None:
    """One clear line is no comb, but it names the phase of the family that its track belongs to."""
    for k in range(fit.count):
        line = fit.lines[k]
        if line.family or line.track < 0 or line.energy < tuning.FIRM * line.floor:
            continue
        track = families.tracks.rows[line.track]
        family = families.rows[track.family]
        if track.family and track.harmonic > 0 and not family.grouped and family.absent <= tuning.COASTS_FOR:
            line.family, line.harmonic, family.grouped = track.family, track.harmonic, True
            family.freq = (line.freq + families.origin) / track.harmonic
            family.freq_var = freq_noise(line) / track.harmonic**2
