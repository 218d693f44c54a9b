"""The sentences of a report's methods paragraph, which say what was really done."""

import numpy as np

from ..sampling.pooling import Pooled
from ..settings import Settings
from .analysis import Alignment, Analysis
from .fitting import Fitted, baseline_of


def sampling_methods(analysis: Analysis, aligned: Alignment, settings: Settings) -> str:
    cine = analysis.cine
    interval_s = analysis.interval_s(aligned, settings)
    signal = {
        "grey": "The signal was the displayed grey level, not linearised.",
        "db": "Grey levels were scaled to decibels with a dynamic range of {:g} dB; {}.",
        "linear": "Pixels were linearised to echo power at a dynamic range of {:g} dB before any averaging; {}.",
    }[str(settings.scale)].format(settings.dynamic_range, analysis.tint(settings).source)
    if not interval_s:
        samples = "Each frame was one sample."
    elif settings.as_published:
        samples = f"One frame was kept every {interval_s:g} s."
    else:
        samples = f"Frames were averaged over intervals of {interval_s:g} s."
    return (
        f"The cine has {len(aligned.times_s)} frames over {np.ptp(aligned.times_s):.1f} s; frame "
        f"{cine.reference_frame} was the reference. {aligned.methods()} {signal} {samples}"
    )


def pooling_methods(pooled: Pooled, settings: Settings) -> str:
    if settings.smooth:
        return f"Pixels were pooled by a Gaussian {settings.smooth:g} mm wide at half maximum."
    if not pooled.is_adaptive and pooled.cells.are_pixels:
        return "Pixels were not pooled." if settings.smooth == 0 else "The pixels' curves were clean, and not pooled."
    cell = " x ".join(map(str, pooled.cells.sides[::-1]))
    if not pooled.is_adaptive:
        return f"Cells of {cell} pixels were averaged, and their markers were interpolated to the pixels."
    return (
        f"Cells of {cell} pixels were pooled adaptively with those that differed from them only by noise. Detail "
        "in their heights was restored as far as it exceeded the noise, and their markers were interpolated to "
        "the pixels."
    )


def fitting_methods(fitted: Fitted, settings: Settings) -> str:
    episodes = fitted.episodes
    level = baseline_of(settings)
    if isinstance(level, float):
        baseline = f"held at {level:g}"
    else:
        baseline = "fitted" if level is None else "measured before each curve's arrival"
    spans = ", ".join(f"from {episode.start_s:.1f} to {episode.end_s:.1f} s" for episode in episodes)
    zero = "the end of each flash" if episodes[0].flash else f"{episodes[0].zero_s:.4g} s on the recording's clock"
    shared = "take the samples to be independent" if settings.as_published else "allow for noise that samples share"
    return (
        f"The {fitted.model.title} model was fitted, with its baseline {baseline}. "
        f"Markers were read off the fitted curve less its baseline, {spans}, and their times count from {zero}. "
        f"Standard errors {shared}."
    )
