"""The benchmark of the operator families. contenders/operator_table.py lists the calls."""

import importlib
from collections.abc import Mapping

from model import Benchmark, Case, Contender, Figure

# The contenders import it under another name, which would confuse mypy.
TABLE = importlib.import_module("contenders.operator_table")
TIME = Figure("seconds", lambda value: f"{value * 1e6:.1f} µs", ratio=0.9)


def make_benchmark(torch_variables: Mapping[str, str]) -> Benchmark:
    peers = [
        Contender(
            f"PyTorch, {name}", "operators.py", ["torch", name[0]], torch_variables, [], "torch"
        )
        for name in ["2 threads", "1 thread"]
    ]
    cases = [
        Case(
            f"{family}/{operator.name}, {size}",
            "run",
            {"family": family, "index": index, "size": size},
            [TIME],
            tolerance=2e-2 if family == "random" else 1e-4,
            family=family,
        )
        for family, operators in TABLE.FAMILIES.items()
        for index, operator in enumerate(operators)
        for size in TABLE.get_shapes(operator)
    ]
    ours = Contender("ours", "operators.py", ["tfg"])
    return Benchmark("operators", ours, peers, cases, rounds=5, fraction=0.5, mean_ratio=1.5)
