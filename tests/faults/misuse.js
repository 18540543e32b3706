// Usage: misuse.js PLAN FIRST. Makes the plan's calls; see its twin, misuse.py.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import System from 'system';
import Tfg from '../../bindings/js/tensorflow-g/index.js';

const loop = GLib.MainContext.default();
const engine = Tfg.Engine.get_default();
const deferred = [];
const awaited = new Set();
const firstValues = {};

function attempt(action) {
    try {
        action();
        return true;
    } catch {
        return false;
    }
}

function defer(completion) {
    completion.defer();
    deferred.push(completion);
}

function nextDeferred() {
    for (const count = deferred.length; deferred.length === count;)
        loop.iteration(true);
    return deferred.at(-1);
}

const Copy = GObject.registerClass(class extends Tfg.CustomOp {
    vfunc_forward(call) {
        if (this.defers === 'forward')
            defer(call);
    }

    vfunc_backward(call) {
        if (this.defers === 'backward')
            defer(call);
    }
});

function then(target, method, ...values) {
    target[method](...values);
    return target;
}

function callByName(name, target, values) {
    const [owner, member] = name.split('.');
    return member ? (target ?? Tfg[owner])[member](...values) : Tfg[owner](...values);
}

const helpers = {
    Tfg,
    Copy,
    then,
    inf: Infinity,
    nan: NaN,
    an_error: () => new GLib.Error(Gio.io_error_quark(), 0, 'as asked'),
    cancelled: () => then(new Gio.Cancellable(), 'cancel'),
    contents: name => new GLib.Bytes(GLib.file_get_contents(name)[1]),
    file: name => Gio.File.new_for_path(name),
    first: (key, value) => (firstValues[key] ??= value),
    giving: value => () => value,
    make: (Kind, key, value) => new Kind(key ? {[key]: value} : {}),
    with_property: (target, key, value) => Object.assign(target, {[key]: value}),
    many: value => Array(300).fill(value),
    twice: value => [value, value],
    repeat: count => 'x'.repeat(count),
    succeed: () => true,
    refuse: () => false,
    explode() {
        throw new Error('as asked');
    },
    recorded: weight => Tfg.record(() => weight.multiply(weight)),
    unfinished_result: () => Gio.Task.new(engine, null, null),
    foreign_result: () => then(helpers.unfinished_result(), 'return_boolean', true),
    pending_call(isBackward) {
        const operator = Object.assign(new Copy(), {defers: isBackward ? 'backward' : 'forward'});
        const x = then(Tfg.array([[1, 1], [1, 1]]), 'attach_grad', Tfg.GradRequest.WRITE);
        operator.set_auxiliary_names(['state']);
        Tfg.record(() => operator.apply([x, Tfg.array([[1, 1], [1, 1]])])).backward();
        return nextDeferred();
    },
    pending_completion() {
        engine.push(Tfg.Task.new('x', defer));
        return nextDeferred();
    },
    finish(name) {
        const callback = (source, result) => {
            awaited.delete(callback);
            for (let i = 0; i < 2; i++)
                attempt(() => callByName(name, source, [result]));
        };
        awaited.add(callback);
        return callback;
    },
};

const compiled = new Map();

function evaluate(expression) {
    if (!compiled.has(expression))
        compiled.set(expression, Function(...Object.keys(helpers), `return ${expression};`));
    return compiled.get(expression)(...Object.values(helpers));
}

function misuse(name, kind, values) {
    const [first, ...rest] = values;
    if (kind === 'property') {
        const key = name.split('.')[1];
        const old = first[key];
        attempt(() => {
            first[key] = rest[0];
            Tfg.ones([300, 300], Tfg.DType.FLOAT32, null).sum(null, false).wait();
        });
        first[key] = old;
        return;
    }
    if (name === 'Symbol.pop_scope')
        Tfg.Symbol.push_scope(null, null);
    const result = callByName(name, ...kind.endsWith('method') ? [first, rest] : [null, values]);
    if (result instanceof Promise)
        result.catch(() => {});
}

function settle() {
    while (deferred.length > 0)
        attempt(() => deferred.pop().done());
    while (loop.iteration(awaited.size > 0) || awaited.size > 0)
        continue;
    attempt(() => engine.wait_all());
    Tfg.set_recording(false);
    Tfg.set_bulk_size(0);
    Tfg.cpu(0).make_default();
    attempt(() => Tfg.Symbol.pop_scope());
}

// Those that are written in JavaScript.
function* listFunctions(prefix, owner, kind) {
    for (const [name, {value}] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
        if (prefix === '' && value?.prototype instanceof GObject.Object) {
            yield* listFunctions(`${name}.`, value, 'function');
            yield* listFunctions(`${name}.`, value.prototype, 'method');
        } else if (value instanceof Function && /^(?!_|vfunc_|constructor)/.test(name) &&
            !`${value}`.includes('native')) {
            yield [prefix + name, kind, value.length, value.length + 2];
        }
    }
}

if (System.programArgs.length === 0) {
    const symbols = ['variable', 'fully_connected'].map(name => [`sym.${name}`, 'function', 1, 3]);

    print(JSON.stringify([...listFunctions('', Tfg, 'function'), ...symbols]));
    System.exit(0);
}

const plan = JSON.parse(new TextDecoder().decode(GLib.file_get_contents(System.programArgs[0])[1]));

Tfg.CustomOp.register('misuse.copy', () => new Copy());
for (let number = Number(System.programArgs[1]); number < plan.length; number++) {
    const [name, kind, , row] = plan[number];
    let values = null;

    print('call', number);
    try {
        values = row.map(evaluate);
    } catch (error) {
        // Only the language's own ways to make and change an object may refuse.
        if (!/make\(Tfg|with_property/.test(row.join()))
            throw error;
        awaited.clear();
    }
    if (values !== null && attempt(() => misuse(name, kind, values)))
        print('ok', number);
    else
        values?.forEach(value => awaited.delete(value));
    settle();
}
