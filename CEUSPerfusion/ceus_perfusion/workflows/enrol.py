"""Moved to writing.manifest."""

from ..writing.manifest import add_case

__all__ = ["add_case"]
