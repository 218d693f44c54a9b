"""The sentences of a report's methods paragraph, which say what was really done."""

from collections.abc import Mapping

import numpy as np

from ..settings import Settings
from .analysis import BUBBLE_PX, Alignment, Analysis
from .fitting import Fitted


def sampling_methods(analysis: Analysis, aligned: Alignment, settings: Settings) -> str:
    cine, interval_s = analysis.cine, analysis.interval_s(settings)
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


def pooling_methods(analysis: Analysis, settings: Settings) -> str:
    smooth_mm = analysis.smooth_mm(settings)
    width = f"{BUBBLE_PX:g} px" if smooth_mm is None else f"{smooth_mm:g} mm"
    return (
        "Pixels were not pooled."
        if smooth_mm == 0
        else f"Pixels were pooled by a Gaussian {width} wide at half maximum."
    )


def fitting_methods(fitted: Fitted, baselines: Mapping[str, float | None]) -> str:
    episodes, model = fitted.episodes, next(iter(fitted.fits.values()))[0].model
    levels = {"fitted" if level is None else f"held at {level:g}" for level in baselines.values()}
    spans = ", ".join(f"from {episode.start_s:.1f} to {episode.end_s:.1f} s" for episode in episodes)
    zero = "the end of each flash" if episodes[0].flash else f"{episodes[0].zero_s:.4g} s on the recording's clock"
    return (
        f"The {model.title} model was fitted by least squares, with its baseline {' or '.join(sorted(levels))}. "
        f"Markers were read off the fitted curve less its baseline, {spans}, and their times count from {zero}."
    )
