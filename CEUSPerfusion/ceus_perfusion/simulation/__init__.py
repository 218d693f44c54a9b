"""Cines with known truth, for the demo, the tests and the self-test. They share no formula with the fitter."""

from .bubble_phantom import BubblePhantom
from .curves import Bolus, TabulatedCurve
from .exams import DEMO, liver_phantom, mouse_phantom
from .phantom import Phantom
from .scanner import Scanner

__all__ = ["DEMO", "Bolus", "BubblePhantom", "Phantom", "Scanner", "TabulatedCurve", "liver_phantom", "mouse_phantom"]
