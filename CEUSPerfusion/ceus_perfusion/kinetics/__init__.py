"""Curve models, the fitter and its markers. It knows arrays only."""

from .fit import Fit, fit_curves
from .own_model import CurveModel
from .status_codes import Status

__all__ = ["CurveModel", "Fit", "Status", "fit_curves"]
