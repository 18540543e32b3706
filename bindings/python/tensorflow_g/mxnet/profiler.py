"""MXNet's profiler, on Tfg.Profiler. Every kind of event is recorded, and the table always kept."""

import json
from typing import Any, NoReturn

from gi.repository import GLib

from .. import Tfg
from .._messages import localize
from ._errors import checked, unsupported
from .base import MXNetError

__all__ = [
    "Domain",
    "Event",
    "Frame",
    "Marker",
    "Task",
    "dump",
    "dumps",
    "pause",
    "resume",
    "set_config",
    "set_state",
]

_OPTIONS_WITHOUT_EFFECT = {
    "aggregate_stats",
    "continuous_dump",
    "dump_period",
    "profile_all",
    "profile_api",
    "profile_imperative",
    "profile_memory",
    "profile_symbolic",
}
_COLUMNS = {"total": "total", "avg": "mean", "min": "min", "max": "max", "count": "count"}

_config = {"filename": "profile.json"}


def _get(profile_process: str = "worker") -> Any:
    if profile_process != "worker":
        raise unsupported(localize("profiling a parameter server"))
    return Tfg.Profiler.get_default()


def set_config(
    filename: str = "profile.json", profile_process: str = "worker", **options: object
) -> None:
    """Names the file of the trace."""
    profiler = _get(profile_process)
    if unknown := options.keys() - _OPTIONS_WITHOUT_EFFECT:
        raise MXNetError(localize("the profiler has no option %(name)r", name=min(unknown)))
    _config["filename"] = str(filename)
    if profiler.props.exit_file is not None:
        profiler.props.exit_file = str(filename)


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Starts or stops recording. Runs add up, and are written at exit unless dump() ends them."""
    profiler = _get(profile_process)
    if state == "run":
        profiler.props.exit_file = _config["filename"]
        profiler.start()
    elif state == "stop":
        profiler.pause()
    else:
        raise ValueError(localize("state must be 'run' or 'stop', not %(state)r", state=state))


def pause(profile_process: str = "worker") -> None:
    _get(profile_process).pause()


def resume(profile_process: str = "worker") -> None:
    _get(profile_process).resume()


@checked
def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Writes the trace of the operators that have run; call nd.waitall() first to get them all."""
    profiler = _get(profile_process)
    profiler.dump(_config["filename"])
    if finished:
        profiler.pause()
        profiler.props.exit_file = None


def _domain_and_name(row: dict[str, Any]) -> tuple[str, str]:
    if row["category"] == "range" and "::" in row["name"]:
        domain, name = row["name"].split("::", 1)
        return domain, name
    if row["category"] == "custom":
        return "Custom Operator", f"{row['name']}::pure_python"
    name = f"{row['parent']}::{row['name']}" if row["parent"] else row["name"]
    is_inner_operator = row["category"] == "operator" and row["parent"]
    return "Custom Operator" if is_inner_operator else row["category"], name


def _to_json(rows: list[dict[str, Any]]) -> str:
    domains: dict[str, dict[str, object]] = {}
    for row in rows:
        domain, name = _domain_and_name(row)
        times = {theirs.title(): row[ours] / 1000 for theirs, ours in _COLUMNS.items()}
        domains.setdefault(domain, {})[name] = times | {"Count": row["count"]}
    return json.dumps({"Time": domains, "Memory": {}, "Unit": {"Time": "ms", "Memory": "kB"}})


def dumps(
    reset: bool = False,
    format: str = "table",
    sort_by: str = "total",
    ascending: bool = False,
) -> str:
    """The table by operator, as text or as JSON."""
    if format not in {"table", "json"}:
        raise ValueError(
            localize("format must be 'table' or 'json', not %(format)r", format=format)
        )
    if sort_by not in _COLUMNS:
        raise ValueError(
            localize(
                "sort_by must be one of %(names)s, not %(sort_by)r",
                names=", ".join(_COLUMNS),
                sort_by=sort_by,
            )
        )

    profiler, order = _get(), (_COLUMNS[sort_by], ascending)
    text = (
        _to_json(profiler.get_table(*order)) if format == "json" else profiler.format_table(*order)
    )
    if reset:
        profiler.reset_table()
    return text


class Domain:
    """A group of ranges."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name

    def new_task(self, name: str) -> "Task":
        return Task(self, name)

    def new_frame(self, name: str) -> "Frame":
        return Frame(self, name)

    def new_marker(self, name: str) -> "Marker":
        return Marker(self, name)

    def new_counter(self, name: str, value: int | None = None) -> NoReturn:
        raise unsupported(localize("the profiler's counters"))


class _Entry:
    def __init__(self, domain: Domain | None, name: str) -> None:
        self.name = name
        self._label = name if domain is None else f"{domain}::{name}"
        self._begin: int | None = None

    def __str__(self) -> str:
        return self.name


class _Range(_Entry):
    def start(self) -> None:
        self._begin = GLib.get_monotonic_time()

    def stop(self) -> None:
        if self._begin is None:
            raise MXNetError(localize("the range %(name)r has not been started", name=self.name))
        _get().add_range(self._label, self._begin, GLib.get_monotonic_time())
        self._begin = None


class Task(_Range):
    """A range in a domain."""


class Frame(_Range):
    """A range in a domain, for work that repeats."""


class Event(_Range):
    """A range without a domain."""

    def __init__(self, name: str) -> None:
        super().__init__(None, name)


class Marker(_Entry):
    """An instant in a domain."""

    def mark(self, scope: str = "process") -> None:
        now = GLib.get_monotonic_time()
        _get().add_range(self._label, now, now)
