// GJS disconnects the handlers of an object that it collects, so an array is held here from a
// connect until its signal has come, or none can. No closure captures an array: the interpreter's
// caches can keep a closure for ever.

import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import Tfg from 'gi://Tfg?version=1.0';

import {override} from './introspected.js';

const {connect, disconnect} = GObject.Object.prototype;
// For each held array: our own handlers, and whether its scope has ended meanwhile.
const holds = new Map();
const signalled = new Set();
let idleHandler = 0;
let sweepIsDue = false;

function letGo(array) {
    const {handlers, releases} = holds.get(array);

    holds.delete(array);
    signalled.delete(array);
    for (const handler of handlers)
        disconnect.call(array, handler);
    if (releases)
        array.release();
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

function hold(array) {
    signalled.delete(array);
    if (!holds.has(array)) {
        const handlers = [
            connect.call(array, 'ready', onSignal),
            connect.call(array, 'failed', onSignal),
        ];
        holds.set(array, {handlers, releases: false});
    }
    idleHandler ||= Tfg.Engine.get_default().connect('idle', sweepLater);
    sweepLater();
}

export function releaseAfterSignal(array) {
    if (holds.has(array))
        holds.get(array).releases = true;
    else
        array.release();
}

for (const name of ['connect', 'connect_after']) {
    override(Tfg.NDArray.prototype, name, original => function (signal, callback) {
        const handler = original.call(this, signal, callback);

        hold(this);
        return handler;
    });
}
