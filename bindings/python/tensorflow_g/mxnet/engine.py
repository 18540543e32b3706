"""Bulk execution."""

from .._engine import Bulk
from .._introspected import raw

__all__ = ["bulk", "set_bulk_size"]


def set_bulk_size(size: int) -> int:
    """Sets how many operations of this thread may form one task. Gives the previous size."""
    return raw.set_bulk_size(max(size, 0))


def bulk(size: int) -> Bulk:
    """A `with` scope that sets the bulk size."""
    return Bulk(max(size, 0))
