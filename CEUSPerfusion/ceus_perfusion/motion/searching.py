"""The evidence for every shift of a frame, and the shifts that all frames' evidence together supports."""

from typing import NamedTuple

import cv2
import numpy as np

from .view import View

REACH = 32  # reduced pixels, each way
_SIDE = 2 * REACH + 1
_SHIFTS = np.indices((_SIDE, _SIDE))[::-1].reshape(2, -1).T - float(REACH)  # x, y
_NO_SHIFT = len(_SHIFTS) // 2
_SQUARED_SHIFTS = (_SHIFTS**2).sum(axis=1)
_MATCH_Z = 3.0  # how many standard deviations above chance a true match is expected to be
_FAINTEST_VARIANCE = 0.25  # half a grey level, squared: keeps a black frame's noise from being stretched into a match
_LEAST_SPREAD = 0.25 * np.eye(2)  # half a reduced pixel, squared
_FRAMES_TO_LEARN_FROM = 150
_LEARNING_ROUNDS = 5


class Verdict(NamedTuple):
    shift: np.ndarray  # expected, in reduced pixels
    scatter: float  # its standard deviation
    odds: float  # the log odds that the frame shows the template at all
    odds_of_moving: float  # and that it shows it anywhere but in place


class Searcher:
    def __init__(self, view: View) -> None:
        self.view = view
        self._size = [cv2.getOptimalDFTSize(side + 2 * REACH) for side in view.template.shape]
        self._template_spectrum = self._spectrum(view.template * view.weights, 0, 0)
        self._weights_spectrum = self._spectrum(view.weights, 0, 0)

    def evidence(self, image: np.ndarray) -> np.ndarray:
        """The log likelihood ratio, for each shift, of the template being there."""
        view = self.view
        match = self._correlate(image, self._template_spectrum)
        energy = np.abs(self._correlate(image * image, self._weights_spectrum))
        energy += _FAINTEST_VARIANCE * view.weights.sum()
        squared_correlation = np.maximum(match, 0) ** 2 / (energy * view.energy + 1e-6)
        z_score = np.sqrt(view.independent_pixels * squared_correlation)
        return _MATCH_Z * z_score - _MATCH_Z**2 / 2

    def _correlate(self, image: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        top, left = self.view.box.start
        product = cv2.mulSpectrums(self._spectrum(image, REACH - top, REACH - left), spectrum, 0, conjB=True)
        return cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)[:_SIDE, :_SIDE].ravel()

    def _spectrum(self, image: np.ndarray, top: int, left: int) -> np.ndarray:
        """Of the image, laid on a blank canvas with its corner at this place, which may lie outside."""
        canvas = np.zeros(self._size, np.float32)
        part = image[max(-top, 0) : self._size[0] - top, max(-left, 0) : self._size[1] - left]
        canvas[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return cv2.dft(canvas)


def _log_prior(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A Gaussian over the shifts."""
    offsets = _SHIFTS - centre
    logs = -0.5 * ((offsets @ np.linalg.inv(spread)) * offsets).sum(axis=1)
    return (logs - np.logaddexp.reduce(logs)).astype(np.float32)


_FIRST_PRIOR = _log_prior(np.zeros(2), (REACH / 3) ** 2 * np.eye(2))


def likeliest(evidence: np.ndarray) -> np.ndarray:
    return _SHIFTS[np.argmax(evidence + _FIRST_PRIOR)]


def weigh(evidence: list[np.ndarray], certain: np.ndarray) -> list[Verdict]:
    """Judge each doubtful frame.

    Where tissue goes is learned from all frames, the ``certain`` shifts among them. Breathing keeps to a line and a
    still probe to a point, so a chance match far from either counts for little.
    """
    if not evidence:
        return []
    stride = len(evidence) // _FRAMES_TO_LEARN_FROM + 1
    sample = evidence[::stride]
    points = np.vstack([_SHIFTS, certain])
    prior = _FIRST_PRIOR
    for _ in range(_LEARNING_ROUNDS):
        frames_at = np.zeros(len(_SHIFTS))
        frames_at[_NO_SHIFT] = 1  # the reference frame
        for each in sample:
            chances, odds = _posterior(each, prior)
            if odds > 0:
                frames_at += chances * (len(evidence) / len(sample))
        weights = np.concatenate([frames_at, np.ones(len(certain))])
        spread = np.cov(points.T, aweights=weights, ddof=0) + _LEAST_SPREAD
        prior = _log_prior(np.average(points, axis=0, weights=weights), spread)
    return [_verdict(each, prior) for each in evidence]


def _verdict(evidence: np.ndarray, prior: np.ndarray) -> Verdict:
    chances, odds = _posterior(evidence, prior)
    shift = chances @ _SHIFTS
    scatter = np.sqrt(max(chances @ _SQUARED_SHIFTS - shift @ shift, 0))
    return Verdict(shift, scatter, odds, odds - float(evidence[_NO_SHIFT]))


def _posterior(evidence: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, float]:
    """The chance of each shift, and the log odds of the template being anywhere."""
    logs = evidence + prior
    chances = np.exp(np.maximum(logs - logs.max(), -40))  # smaller numbers would only be slow
    return chances / chances.sum(), float(logs.max() + np.log(chances.sum()))
