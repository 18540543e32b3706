"""Makes executors from the lists and dicts of arrays that MXNet's symbols are bound to."""

from collections.abc import Mapping, Sequence
from typing import Any

from ... import Tfg
from ..._messages import localize
from ..context import Context, _to_context
from ..executor import Executor
from ..ndarray._array import GRAD_REQUESTS
from ..ndarray._operators import to_handles


def _by_name(what: str, names: Sequence[str], given: Any) -> dict[str, Any]:
    """For a dict, which may hold more, or for a list in the order of the names."""
    if isinstance(given, Mapping):
        return {name: given[name] for name in names if name in given}
    if len(given) != len(names):
        raise ValueError(
            localize(
                "the length of %(what)s is %(n_given)s, but the number of names is %(n_names)s",
                what=what,
                n_given=len(given),
                n_names=len(names),
            )
        )
    return dict(zip(names, given, strict=True))


def _find_requests(names: Sequence[str], grad_req: Any) -> dict[str, Any]:
    words = _by_name(
        "grad_req", names, [grad_req] * len(names) if isinstance(grad_req, str) else grad_req
    )
    for word in words.values():
        if word not in GRAD_REQUESTS:
            raise ValueError(
                localize("grad_req must be write, add or null, not %(value)r", value=word)
            )
    return {name: GRAD_REQUESTS[word] for name, word in words.items() if word != "null"}


def _create(symbol: Any, ctx: Context, group2ctx: Mapping[str, Context] | None) -> Any:
    handle = Tfg.Executor.new(symbol, _to_context(ctx))
    for group, context in (group2ctx or {}).items():
        handle.set_group_context(group, _to_context(context))
    return handle


def bind(
    symbol: Any,
    ctx: Context,
    args: Any,
    args_grad: Any,
    grad_req: Any,
    aux_states: Any,
    group2ctx: Mapping[str, Context] | None,
) -> Executor:
    handle = _create(symbol, ctx, group2ctx)
    names = symbol.list_arguments()
    arrays = _by_name("args", names, args)
    arrays |= _by_name("aux_states", symbol.list_auxiliary_states(), aux_states or {})
    for name in symbol.list_variables():
        if arrays.get(name) is None:
            raise ValueError(localize("no array is given for %(name)r", name=name))
        handle.set_array(name, *to_handles([arrays[name]]))

    grads = _by_name("args_grad", names, args_grad or {})
    for name, request in _find_requests(names, grad_req).items():
        if grads.get(name) is not None:
            handle.request_grad(name, request, *to_handles([grads[name]]))
    handle.bind(None)
    return Executor(handle)


def simple_bind(
    symbol: Any,
    ctx: Context,
    grad_req: Any,
    types: Any,
    stypes: Mapping[str, str],
    group2ctx: Mapping[str, Context] | None,
) -> Executor:
    handle = _create(symbol, ctx, group2ctx)
    for name, stype in stypes.items():
        types.set_storage_type(name, Tfg.StorageType.parse(stype)[1])
    types.infer()
    for name, request in _find_requests(symbol.list_arguments(), grad_req).items():
        if "float" in types.get_dtype(name).value_nick:
            handle.request_grad(name, request, None)
    handle.bind(types)
    return Executor(handle)
