"""A second injection: tissue that has peaked and begun to clear fills again, more than recirculation would make it."""

import numpy as np

_BIN_S = 4.0  # about a breath
_FEWEST_BINS = 16  # a short cine's bins are shorter
_SHORTEST_BREATH_S = 2.5
_LEAST_RISE_GREY = 8.0
_BRIGHTEST_QUANTILE = 0.9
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
    evens_out_breaths = bin_s > _SHORTEST_BREATH_S
    fewest_falling = 1 if evens_out_breaths else 3  # bins from the peak to the trough
    # A lesion is lost in the pane's mean if it is small, or if a liver fills around it.
    # But a few places change with the breath, which only long bins even out.
    lesions = [_brightest(binned), _brightest(binned[: len(binned) // 3 + 1])] if evens_out_breaths else []
    for places in (np.ones(binned.shape[1], bool), *lesions):
        if (trough := _trough(binned, binned[:, places].mean(axis=1), is_continued, fewest_falling)) is not None:
            return float(times_s[starts[trough]])
    return None


def _brightest(binned: np.ndarray) -> np.ndarray:
    """The places that rise most."""
    rises = binned.max(axis=0) - binned[0]
    return rises >= np.quantile(rises, _BRIGHTEST_QUANTILE)


def _trough(binned: np.ndarray, levels: np.ndarray, is_continued: np.ndarray, fewest_falling: int) -> int | None:
    """The bin after which the levels refill."""
    # Second differences leave a smooth curve's noise. Their median is 1.65 times its SD.
    noise = np.median(np.abs(np.diff(levels, 2))) / 1.65 if len(levels) > 2 else 0
    least_rise = max(_LEAST_RISE_GREY, _LEAST_RISE_SD * noise)
    for trough in range(2, len(levels) - 1):
        stop = trough + 1 + int(np.argmin(np.append(is_continued[trough + 1 :], False)))
        is_lowest = levels[trough] <= min(levels[trough - 1 : trough + 2])
        has_fallen = trough - levels[:trough].argmax() >= fewest_falling
        if not (is_lowest and has_fallen and _refills(levels[:stop], trough, least_rise)):
            continue
        # The liver fills after its lesion does, so the very tissue that filled first must fill again.
        earliest = binned[:stop, _brightest(binned[:trough])].mean(axis=1)
        if _refills(earliest, trough, least_rise):
            return trough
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
