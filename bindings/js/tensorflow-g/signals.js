// GJS disconnects the handlers of an object that it collects, so an array or operator is held here
// from a connect until its signal has come, or none can. No closure captures one: the interpreter's
// caches can keep a closure for ever.

import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import Tfg from 'gi://Tfg?version=1.0';

import {override} from './introspected.js';

const {connect, disconnect} = GObject.Object.prototype;
// For each held object: our own handlers, and whether its scope has ended meanwhile.
const holds = new Map();
const signalled = new Set();
const operatorsWithHandlers = new WeakSet();
let idleHandler = 0;
let sweepIsDue = false;

function letGo(object) {
    const {handlers, releases} = holds.get(object);

    holds.delete(object);
    signalled.delete(object);
    for (const handler of handlers)
        disconnect.call(object, handler);
    if (releases)
        object.release();
    if (holds.size === 0) {
        Tfg.Engine.get_default().disconnect(idleHandler);
        idleHandler = 0;
    }
}

function letSignalledGo() {
    signalled.forEach(letGo);
    return GLib.SOURCE_REMOVE;
}

// Other handlers, and the promises that they resolve, come first.
function onSignal(array) {
    if (signalled.size === 0)
        GLib.idle_add(GLib.PRIORITY_DEFAULT, letSignalledGo);
    signalled.add(array);
}

function sweep() {
    sweepIsDue = false;
    if (Tfg.Engine.get_default().pending_tasks === 0)
        [...holds.keys()].forEach(letGo);
    return GLib.SOURCE_REMOVE;
}

// At this priority every signal that was due has been emitted.
function sweepLater() {
    if (!sweepIsDue)
        GLib.idle_add(GLib.PRIORITY_DEFAULT_IDLE, sweep);
    sweepIsDue = true;
}

// An operator signals once for each call, so it is held until the engine is idle.
function hold(object) {
    signalled.delete(object);
    if (!holds.has(object)) {
        const handlers = object instanceof Tfg.NDArray
            ? [connect.call(object, 'ready', onSignal), connect.call(object, 'failed', onSignal)]
            : [];
        holds.set(object, {handlers, releases: false});
    }
    idleHandler ||= Tfg.Engine.get_default().connect('idle', sweepLater);
    sweepLater();
}

export function expectSignal(operator) {
    if (operatorsWithHandlers.has(operator))
        hold(operator);
}

export function releaseAfterSignal(array) {
    if (holds.has(array))
        holds.get(array).releases = true;
    else
        array.release();
}

function holding(original) {
    return function (signal, callback) {
        const handler = original.call(this, signal, callback);

        if (this instanceof Tfg.CustomOp)
            operatorsWithHandlers.add(this);
        hold(this);
        return handler;
    };
}

for (const {prototype} of [Tfg.NDArray, Tfg.CustomOp]) {
    override(prototype, 'connect', holding);
    override(prototype, 'connect_after', holding);
}

for (const name of ['apply', 'apply_all', 'apply_into']) {
    override(Tfg.CustomOp.prototype, name, apply => function (...values) {
        expectSignal(this);
        return apply.apply(this, values);
    });
}
