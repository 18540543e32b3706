"""Pictures and tables of graphs."""

import importlib
import math
from collections.abc import Mapping
from typing import Any

from .._messages import localize
from ._errors import checked
from .symbol import Symbol
from .symbol._inference import describe

__all__ = ["plot_network", "print_summary"]


@checked
def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    **style: Any,
) -> Any:
    """A graphviz.Source, with the shapes that follow from the given ones. The style is ours."""
    source = symbol.handle
    if shape or dtype:
        source = describe(source, shape or {}, dtype or {})
        source.infer_partly()
    graphviz = importlib.import_module("graphviz")
    return graphviz.Source(source.to_dot(), filename=title, format=save_format)


def print_summary(
    symbol: Symbol, shape: Mapping[str, Any] | None = None, line_length: int = 120
) -> None:
    """Prints each node, with its output's shape and its number of weights if they can be inferred.

    The weights are the variables that `shape` does not name, other than labels.
    """
    internals = symbol.get_internals()
    _, inferred, _ = internals.infer_shape_partial(**(shape or {}))
    shapes = dict(zip(internals.list_outputs(), inferred, strict=True))
    variables = set(symbol.list_inputs())
    weights = {name for name in variables - set(shape or ()) if not name.endswith("label")}
    rows = {}
    for output in internals:
        children = output.get_children()
        if output.name in rows or (children is None and output.name in weights):
            continue
        inputs = [] if children is None else [str(child.name) for child in children]
        rows[output.name] = (
            f"{output.name} ({output.handle.get_operator_name() or 'variable'})",
            "x".join(map(str, shapes[output.list_outputs()[0]])),
            sum(math.prod(shapes[name] or [0]) for name in inputs if name in weights),
            ", ".join(name for name in inputs if name not in weights),
        )

    wide, narrow = line_length * 2 // 5, line_length // 6
    for layer, extents, count, previous in [
        ("Layer (type)", "Output shape", "Parameters", "Inputs"),
        *rows.values(),
    ]:
        print(f"{layer:{wide}} {extents:{narrow}} {count:<{narrow}} {previous}".rstrip())
    print(
        localize(
            "Total params: %(total)s",
            total=sum(math.prod(shapes[name] or [0]) for name in weights),
        )
    )
