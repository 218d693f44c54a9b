"""Follows deforming tissue by what the whole cine shows of it.

From key frames it learns the tissue's look, and the few ways in which it moves. Every frame is then fitted to the
look of its moment, by those ways. Where the key frames move no more than noise would make them, nothing is moved.
"""

from typing import NamedTuple

import numpy as np

from ..core import Affine, Region, Transform
from ..core.displacement import Displacement
from ..core.runs import runs
from ..progress import Progress
from ..threads import in_threads
from .fields import FieldModel, Prior, Scale, Template, unfolded
from .keyframes import Gathering, spread_over
from .placing import Placer, covariance_of, weights_of
from .shadows import Shadows
from .survey import Survey, stretches
from .textures import Texture, TextureFilter, correlations
from .transforms import inverse

_LEAST_SIDE = 0.3  # of the pane's longest side: a smaller region has too little to be known by
_LEAST_SIDE_BY_CONTRAST = 0.7
_CLEAR_B_MODE = 0.85  # a correlation with which the contrast pane can add nothing
_BLANK_B_MODE = 0.2
_NOISE_MARGIN = 2.0  # times the variance that noise alone would give a way of moving
_UNLEARNED_SHARE = 0.05  # of the variance is left for ways that the key frames did not show
_UNUSUAL_SD = 4.0
_SEEN = 0.2  # a similarity that chance does not reach
_KEPT_UP = 0.97  # of the frame before's similarity; with less, a frame is searched for afresh
_LONGEST_BRIDGE_S = 1.0
_STILL_PX = 0.05


class Followed(NamedTuple):
    transforms: list[Transform]
    similarity: np.ndarray
    by_b_mode: bool


class _FrameFit(NamedTuple):
    coefficients: np.ndarray
    similarity: float


class _Size:
    """All that belongs to one size of texture."""

    def __init__(self, textures: TextureFilter, model: FieldModel, region: Region) -> None:
        self.textures = textures
        self.scale = Scale(model, textures.shape, textures.step_px)
        self.weights = weights_of(region, textures.shape, textures.step_px)
        self.templates: list[Template] = []  # one for each key frame

    def similarity(self, texture: Texture, coefficients: np.ndarray, key: int) -> float:
        """Of the first pane."""
        aligned = self.scale.aligned(texture, coefficients)
        return float(correlations(aligned, self.templates[key].images, self.weights)[0])


class GroupwiseTracker:
    def __init__(self, survey: Survey, shadows: Shadows, region: Region, candidates: np.ndarray) -> None:
        """Key frames are taken from the ``candidates``."""
        acquisition = survey.acquisition
        shape = acquisition.grid.shape
        self._times_s = acquisition.times_s
        self._reference = acquisition.reference_frame
        self._model = FieldModel(shape)
        least_side_px = max(shape) * (_LEAST_SIDE if survey.has_b_mode else _LEAST_SIDE_BY_CONTRAST)
        region = region.padded(np.maximum(least_side_px - np.array(region.shape), 0) / 2, shape)
        self._region_mean = self._model.mean_over(region)

        panes = list(range(len(survey.panes)))
        coarse = _Size(TextureFilter(survey, shadows, panes, is_coarse=True), self._model, region)
        self._placer = Placer(coarse.textures.shape, coarse.textures.step_px, region)
        frames = spread_over(self._times_s, candidates, self._reference)
        gathering = Gathering([coarse.textures.of(frame) for frame in frames], coarse.scale, self._placer)
        self._keys = gathering.gather(frames, self._reference)
        self._reference_key = int(np.searchsorted(self._keys.frames, self._reference))
        self._shift_prior = self._placer.prior_from(self._keys.shifts_px)

        self._by_b_mode = survey.has_b_mode and self._keys.likeness[0] > _BLANK_B_MODE
        self._is_clear = self._by_b_mode and self._keys.likeness[0] > _CLEAR_B_MODE
        if self._is_clear:
            panes = panes[:1]
        elif not self._by_b_mode:
            panes = panes[-1:]
        self._coarse = _Size(TextureFilter(survey, shadows, panes, is_coarse=True), self._model, region)
        self._fine = _Size(TextureFilter(survey, shadows, panes, is_coarse=False), self._model, region)
        self._learn()

    def follow(self, progress: Progress) -> Followed:
        def fit(frames: range) -> list[_FrameFit]:
            fits: list[_FrameFit] = []
            for frame in frames:
                fits.append(self._fit(frame, fits[-2:]))
            return fits

        tasks = in_threads(fit, stretches(len(self._times_s)), None, progress, "Following the tissue")
        fits = [each for task in tasks for each in task]
        coefficients = np.array([each.coefficients for each in fits])
        similarity = np.array([each.similarity for each in fits])
        if not self._by_b_mode:
            self._bridge(coefficients, np.abs(similarity) > _SEEN)
        return Followed(self._transforms(coefficients), similarity, self._by_b_mode)

    # Learning

    def _learn(self) -> None:
        """Templates and fields improve each other in turn."""
        self._prior = self._model.first_prior
        coarse, fine = ([size.textures.of(frame) for frame in self._keys.frames] for size in (self._coarse, self._fine))
        coefficients = np.array([self._model.uniform(shift_px) for shift_px in self._keys.shifts_px])
        if self._is_clear:
            self._deform_outwards(coarse, coefficients)
        # More rounds would let echoes that stand on the screen pull the fields back, a little each time.
        coarse_rounds = 1 if self._by_b_mode else 2
        for size, textures in [(self._coarse, coarse)] * coarse_rounds + [(self._fine, fine)]:
            templates = self._templates(size.scale, textures, coefficients)
            fits = [
                template.fit(texture, start, self._prior, most_steps=4)
                for template, texture, start in zip(templates, textures, coefficients, strict=True)
            ]
            coefficients = np.array([each.coefficients for each in fits])
            coefficients -= coefficients[self._reference_key].copy()
            self._prior = self._ways_of_moving(coefficients, np.mean([each.curvature for each in fits], axis=0))
        self._coarse.templates = self._templates(self._coarse.scale, coarse, coefficients)
        self._fine.templates = self._templates(self._fine.scale, fine, coefficients)
        self._spectra = [self._placer.template_spectra(template.images) for template in self._coarse.templates]

        offsets = coefficients - coefficients.mean(axis=0)
        self._is_slow = np.vdot(offsets[1:], offsets[:-1]) > 0.5 * np.vdot(offsets, offsets)
        looks = np.array([template.images[0] * self._coarse.weights for template in self._coarse.templates])
        self._signs = np.where(np.tensordot(looks, looks[self._reference_key], looks.ndim - 1) < 0, -1, 1)

    def _deform_outwards(self, textures: list[Texture], coefficients: np.ndarray) -> None:
        """Fit each key frame to those that lie nearer to the reference frame.

        The mean of frames that are only shifted is blurred wherever tissue deforms, and this keeps it sharp. But it
        trusts single frames, so it needs a clear B-mode pane.
        """
        scale = self._coarse.scale
        shifts_px = self._keys.shifts_px
        fitted = [self._reference_key]
        total = textures[self._reference_key].images.copy()
        for key in np.argsort(np.linalg.norm(shifts_px, axis=1)).tolist():
            if key != self._reference_key:
                nearest = fitted[np.linalg.norm(shifts_px[fitted] - shifts_px[key], axis=1).argmin()]
                start = coefficients[nearest] + self._model.uniform(shifts_px[key] - shifts_px[nearest])
                template = Template(scale, total / len(fitted))
                coefficients[key] = template.fit(textures[key], start, self._prior, most_steps=6).coefficients
                total += scale.aligned(textures[key], coefficients[key]).images
                fitted.append(key)

    def _templates(self, scale: Scale, textures: list[Texture], coefficients: np.ndarray) -> list[Template]:
        """For each key frame the mean of the others, which count as far as they resemble it.

        Without its own noise in the template, a frame is not held where it already is.
        """
        aligned = [scale.aligned(texture, own) for texture, own in zip(textures, coefficients, strict=True)]
        panes, *shape = aligned[0].images.shape
        images = np.stack([each.images.reshape(panes, -1) for each in aligned], axis=1)  # panes, keys, pixels
        present = np.stack([each.present.reshape(panes, -1) for each in aligned], axis=1)
        unit = images / (np.linalg.norm(images, axis=2, keepdims=True) + 1e-3)
        weights = unit @ unit.swapaxes(1, 2)
        if len(aligned) > 1:
            weights *= 1 - np.eye(len(aligned), dtype=np.float32)
        if self._by_b_mode:  # with contrast alone, a reversed look is all that a late frame may have to go by
            weights = np.maximum(weights, 0)
        # Where few key frames are present, the template fades rather than taking on their noise.
        least = 0.3 * np.abs(weights).sum(axis=2, keepdims=True) + 1e-6
        means = weights @ images / np.maximum(np.abs(weights) @ present, least)
        means /= np.sqrt((means**2).mean(axis=2, keepdims=True)) + 1e-3
        return [Template(scale, means[:, key].reshape(panes, *shape)) for key in range(len(aligned))]

    def _ways_of_moving(self, coefficients: np.ndarray, curvature: np.ndarray) -> Prior:
        """The key frames' principal components, less those that noise could give."""
        first = self._model.first_prior
        whitening = np.linalg.cholesky(curvature + first.precision)
        variances, ways = np.linalg.eigh(covariance_of(coefficients @ whitening))
        # The largest variance of pure noise is the edge of the Marchenko-Pastur law.
        noise_edge = (1 + np.sqrt(len(variances) / len(coefficients))) ** 2
        is_real = variances > _NOISE_MARGIN * noise_edge
        ways = np.linalg.solve(whitening.T, ways[:, is_real])
        covariance = (ways * variances[is_real]) @ ways.T
        unlearned = _UNLEARNED_SHARE * np.trace(covariance) / np.trace(first.covariance) + 1e-8
        return Prior.of(coefficients.mean(axis=0), covariance + unlearned * first.covariance)

    # Following

    def _fit(self, frame: int, before: list[_FrameFit]) -> _FrameFit:
        key = int(np.abs(self._times_s[self._keys.frames] - self._times_s[frame]).argmin())
        fine = self._fine.textures.of(frame)
        if self._is_clear and len(before) == 2 and before[-1].similarity > _CLEAR_B_MODE:
            ahead = 2 * before[-1].coefficients - before[-2].coefficients
            fit = self._fine.templates[key].fit(fine, ahead, self._prior, most_steps=2)
            similarity = self._fine.similarity(fine, fit.coefficients, self._reference_key)
            if fit.has_settled and similarity > _KEPT_UP * before[-1].similarity:
                return _FrameFit(fit.coefficients, similarity)

        coarse = self._coarse.textures.of(frame)
        place = self._placer.place(self._placer.spectra(coarse.images), self._spectra[key], self._shift_prior)
        coefficients, prior = self._start(place.shift_px)
        coefficients = self._coarse.templates[key].fit(coarse, coefficients, prior, most_steps=3).coefficients
        coefficients = self._fine.templates[key].fit(fine, coefficients, prior, most_steps=3).coefficients
        if self._by_b_mode:  # against the reference frame's own plane
            similarity = self._fine.similarity(fine, coefficients, self._reference_key)
        else:  # against the look of the moment; negative where that is the reverse of the reference frame's
            similarity = self._signs[key] * self._coarse.similarity(coarse, coefficients, key)
        return _FrameFit(coefficients, similarity)

    def _start(self, shift_px: np.ndarray) -> tuple[np.ndarray, Prior]:
        """The likeliest field that shifts the region this far, and the prior that suits it."""
        prior = self._prior
        offset_px = shift_px - self._region_mean @ prior.mean
        coupling = prior.covariance @ self._region_mean.T
        uncertainty = self._fine.scale.step_px**2 * np.eye(len(shift_px))  # of the shift that was found
        pull = np.linalg.solve(self._region_mean @ coupling + uncertainty, offset_px)
        if offset_px @ pull > _UNUSUAL_SD**2:
            start = prior.mean + self._model.uniform(offset_px)
            return start, Prior.of(start, prior.covariance + _UNLEARNED_SHARE * self._model.first_prior.covariance)
        return prior.mean + coupling @ pull, prior

    def _bridge(self, coefficients: np.ndarray, is_seen: np.ndarray) -> None:
        """Frames that show nothing to go by follow their neighbours, or stay put if the tissue moves too fast."""
        is_seen[self._reference] = True
        seen_s = self._times_s[is_seen]
        between = np.column_stack([np.interp(self._times_s, seen_s, values) for values in coefficients[is_seen].T])
        for start, stop in runs(~is_seen):
            is_inner = start > 0 and stop < len(is_seen)
            is_brief = is_inner and self._times_s[stop] - self._times_s[start - 1] <= _LONGEST_BRIDGE_S
            follows = is_brief or self._is_slow
            coefficients[start:stop] = between[start:stop] if follows else coefficients[self._reference]

    def _transforms(self, coefficients: np.ndarray) -> list[Transform]:
        """The fields lead from the template to each frame. Transforms start at the reference frame."""
        lattice = self._model.lattice
        in_template = inverse(unfolded(self._model.field(coefficients[self._reference]))).apply(lattice.nodes)
        shapes = lattice.at_points(self._model.shapes.reshape(*lattice.shape, -1), in_template)
        still = Affine.identity(self._model.ndim)
        transforms: list[Transform] = []
        for own in coefficients - coefficients[self._reference]:
            shifts_px = (shapes @ own.reshape(self._model.ndim, -1).T).astype(np.float32)
            transforms.append(
                unfolded(Displacement(lattice, shifts_px)) if np.abs(shifts_px).max() > _STILL_PX else still
            )
        return transforms
