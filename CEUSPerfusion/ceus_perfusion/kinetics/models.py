"""The built-in models. Each is one entry here; docs/methods.md gives them in their usual parameters.

A ``Bolus`` is quick, and has one shape parameter. A ``CurveModel`` is any formula.
The bolus models are reviewed by Strouthos et al. 2010.
"""

import numpy as np
from scipy import special

from ..errors import InputError
from .bolus import Bolus, after_onset
from .model import Model
from .piecewise import Piecewise, PublishedPiecewise
from .published_gamma import PublishedGammaVariate
from .recirculation.model import Recirculation
from .replenishment import Replenishment

EMG = Bolus(  # x = (t - b) / c and sinh k = d / c. In logs the product of exp and erfc cannot overflow.
    "emg",
    "exponentially modified Gaussian",
    log_density=lambda x, k: special.log_ndtr(x - 1 / np.sinh(k)) - x / np.sinh(k) + 0.5 / np.sinh(k) ** 2,
    mean=np.sinh,
    x_range=(-4, 5),
    k_range=(0.15, 8.0),
    k_starts=(0.9, 2.6, 4.6),
    cell=(0.2, 0.13, 0.2),
)
GAMMA_VARIATE = Bolus(  # x = tau / (a b) and sinh k = 1 / sqrt(a)
    "gamma-variate",
    "gamma variate",
    log_density=lambda x, k: np.where(x > 0, (np.log(after_onset(x)) + 1 - x) / np.sinh(k) ** 2, -np.inf),
    mean=lambda k: np.cosh(k) ** 2,
    x_range=(0, 2),
    k_range=(0.05, 1.85),
    k_starts=(0.35, 0.8, 1.4),
    cell=(0.2, 0.1, 0.06),
    own=lambda seconds_per_x, k: {"model_mtt": seconds_per_x * np.cosh(k) ** 2},
    # With a < 1 the rise starts vertically, so its slope is read a little later.
    earliest_slope=lambda k: np.maximum(0.05 * (1 - np.sinh(k) ** -2), 0) + 0.005,
)
LOGNORMAL = Bolus(  # x = tau / exp(mu - s^2) and k = s
    "lognormal",
    "lognormal",
    log_density=lambda x, k: -0.5 * (np.log(after_onset(x)) / k) ** 2,
    mean=lambda k: np.exp(1.5 * k**2),
    x_range=(0, 2),
    k_range=(0.05, 2.2),
    k_starts=(0.35, 0.9, 1.6),
    cell=(0.2, 0.12, 0.07),
    own=lambda seconds_per_x, k: {"model_mtt": seconds_per_x * np.exp(1.5 * k**2)},
)
LDRW = Bolus(  # x = tau / mu and sinh k = 1 / sqrt(L)
    "ldrw",
    "local density random walk",
    log_density=lambda x, k: -0.5 * (np.log(after_onset(x)) + (x - 1) ** 2 / after_onset(x) / np.sinh(k) ** 2),
    mean=lambda k: np.cosh(k) ** 2,
    x_range=(1e-4, 2),
    k_range=(0.05, 2.2),
    k_starts=(0.35, 0.9, 1.6),
    cell=(0.2, 0.12, 0.07),
    own=lambda mu_s, k: {"model_mtt": mu_s, "ldrw_kappa": 1 / (mu_s * np.sinh(k) ** 2)},
)


RECIRCULATION = Recirculation(first_passes={EMG: 3.4, LOGNORMAL: 0.9})

_BUILT_IN: tuple[Model | Recirculation, ...] = (
    RECIRCULATION,
    EMG,
    GAMMA_VARIATE,
    Piecewise(),
    LOGNORMAL,
    LDRW,
    Replenishment(),
)
MODELS = {model.name: model for model in _BUILT_IN}
_AS_PUBLISHED = {model.name: model for model in (PublishedGammaVariate(), PublishedPiecewise())}


def model_of(model: str | Model, as_published: bool = False) -> Model | Recirculation:
    if isinstance(model, Model):
        return model
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Give one of {', '.join(MODELS)}.")
    return _AS_PUBLISHED[model] if as_published and model in _AS_PUBLISHED else MODELS[model]
