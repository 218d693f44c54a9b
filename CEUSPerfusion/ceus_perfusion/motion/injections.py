"""A second injection: tissue that has peaked and begun to clear fills again, more than recirculation would make it."""

import numpy as np

_BIN_S = 4.0  # about a breath
_FEWEST_BINS = 16  # a short cine's bins are shorter
_LEAST_RISE_GREY = 8.0
_LEAST_RISE_SD = 5.0
# As shares of the first bolus's rise: the fall after it, and the second rise.
_LEAST_FALL = 0.05
_LEAST_RISE = 0.15
_SURE_RISE = 0.28
_SURE_SUM = 1.05  # of the second rise and the level that it reaches. A second pass stays well under the first


def second_injection_s(cells: np.ndarray, times_s: np.ndarray) -> float | None:
    """When the level starts to rise again. ``cells`` is frames by places in the pane."""
    bin_s = min(_BIN_S, np.ptp(times_s) / _FEWEST_BINS)
    starts = np.flatnonzero(np.diff(np.floor((times_s - times_s[0]) / bin_s), prepend=-1))
    counts = np.diff(starts, append=len(times_s))
    binned = np.add.reduceat(cells, starts, dtype=np.float32) / counts[:, np.newaxis]
    # Between two clips, the level may differ for any reason.
    is_continued = np.diff(times_s, prepend=times_s[0])[starts] < bin_s
    levels = binned.mean(axis=1)
    # Second differences leave a smooth curve's noise. Their median is 1.65 times its SD.
    noise = np.median(np.abs(np.diff(levels, 2))) / 1.65 if len(levels) > 2 else 0
    least_rise = max(_LEAST_RISE_GREY, _LEAST_RISE_SD * noise)
    for trough in range(2, len(starts) - 1):
        stop = trough + 1 + int(np.argmin(np.append(is_continued[trough + 1 :], False)))
        if not (levels[trough] <= min(levels[trough - 1 : trough + 2]) and _refills(levels[:stop], trough, least_rise)):
            continue
        # The liver fills after its lesion does, so the very tissue that filled first must fill again.
        first_rise = binned[:trough].max(axis=0) - binned[0]
        earliest = binned[:stop, first_rise >= np.quantile(first_rise, 0.9)].mean(axis=1)
        if _refills(earliest, trough, least_rise):
            return float(times_s[starts[trough]])
    return None


def _refills(levels: np.ndarray, trough: int, least_rise: float) -> bool:
    if trough == len(levels) - 1:
        return False
    baseline = levels[: trough + 1].min()
    first = levels[:trough].max() - baseline
    low = levels[trough] - baseline
    second = levels[trough:].max() - baseline
    rise = second - low
    if min(first, rise) < least_rise or first - low < _LEAST_FALL * first or rise < _LEAST_RISE * first:
        return False
    return bool(rise > _SURE_RISE * first or rise + second > _SURE_SUM * first)
