// Symbols from plain objects, and the default arguments of executors.

import Tfg from 'gi://Tfg?version=1.0';

import {callNow, checkFunction} from './callbacks.js';
import {override} from './introspected.js';
import {formatParameters} from './invoke.js';
import './scopes.js';
import {checkPlain} from './thread-state.js';

const {Symbol: Node} = Tfg;

function newVariable(name, {attributes, dtype, ...rest} = {}) {
    const dtypeName = typeof dtype === 'number' ? Tfg.dtype_get_name(dtype) : dtype;
    const parameters = {...rest, dtype: dtypeName};

    return Node.new_variable_full(name, formatParameters(null, parameters),
        formatParameters(null, attributes));
}

// The arguments are symbols, and then an object with the name, named inputs and parameters.
function newNode(operator, ...values) {
    const inputs = values.flat();
    const last = inputs.at(-1);
    const hasOptions = last !== undefined && Object.getPrototypeOf(last ?? 0) === Object.prototype;
    const {name = null, attributes, ...rest} = hasOptions ? inputs.pop() : {};
    const named = Object.entries(rest).filter(([, value]) => value instanceof Node);
    const parameters = Object.entries(rest).filter(([, value]) => !(value instanceof Node));

    return Node.new_operator_full(operator, [...inputs, ...named.map(([, value]) => value)],
        named.map(([key]) => key), formatParameters(operator, Object.fromEntries(parameters)),
        name, formatParameters(null, attributes));
}

function inScope({prefix = null, ...attributes}, action) {
    checkPlain(action);
    Node.push_scope(formatParameters(null, attributes), prefix);
    try {
        return action();
    } finally {
        Node.pop_scope();
    }
}

Tfg.sym = new Proxy({
    variable: newVariable,
    group: symbols => Node.new_group([...symbols]),
    custom: (op, inputs = [], name = null) => Node.new_custom(op, [inputs].flat(), name),
    scope: inScope,
}, {
    get: (own, name) => own[name] ?? (Tfg.OperatorInfo.list_names().includes(name)
        ? (...values) => newNode(name, ...values)
        : undefined),
});

function newTypes(symbol, shapes = {}, dtypes = {}) {
    const types = Tfg.SymbolTypes.new(symbol);

    for (const [name, shape] of Object.entries(shapes))
        types.set_shape(name, shape);
    for (const [name, dtype] of Object.entries(dtypes))
        types.set_dtype(name, dtype);
    return types;
}

Node.prototype.infer = function (shapes, dtypes) {
    const types = newTypes(this, shapes, dtypes);

    types.infer();
    return types;
};

Node.prototype.bind = function (options = {}) {
    const {arrays = {}, shapes, dtypes, grads = [], context = null, groups = {}} = options;
    const executor = Tfg.Executor.new(this, context);
    const requests = Array.isArray(grads)
        ? grads.map(name => [name, Tfg.GradRequest.WRITE])
        : Object.entries(grads);

    for (const [group, place] of Object.entries(groups))
        executor.set_group_context(group, place);
    for (const [name, array] of Object.entries(arrays))
        executor.set_array(name, array);
    for (const [name, request] of requests)
        executor.request_grad(name, request, null);
    executor.bind(newTypes(this, shapes, dtypes));
    return executor;
};

const {prototype: executor} = Tfg.Executor;

// An executor's arrays are its own, so no scope may release them.
for (const name of ['get_array', 'get_grad', 'get_outputs']) {
    override(executor, name, get => function (...values) {
        return Tfg.keep(get.apply(this, values));
    });
}

override(executor, 'set_array', set => function (name, array) {
    return set.call(this, name, Tfg.keep(array));
});

override(executor, 'request_grad', request =>
    function (name, kind = Tfg.GradRequest.WRITE, grad = null) {
        return request.call(this, name, kind, Tfg.keep(grad));
    });

override(executor, 'set_monitor', set => function (monitor) {
    if (monitor === null)
        return set.call(this, null);
    checkFunction(monitor);
    return set.call(this, (...values) => callNow('monitor', () => monitor(...values)) !== false);
});

override(executor, 'forward', forward => function (training = false) {
    forward.call(this, training);
    return this.get_outputs();
});

override(executor, 'backward', backward => function (outputGrads = []) {
    return backward.call(this, [outputGrads ?? []].flat());
});

override(Tfg.CachedOp, 'new', create => (symbol, parameterNames = null) =>
    create(symbol, parameterNames));
