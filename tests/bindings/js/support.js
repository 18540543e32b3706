// What the JavaScript tests share, and their TAP runner.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';
import Tfg from 'gi://Tfg?version=1.0';

for (const type of [Tfg.NDArray, Tfg.Context, Tfg.Variable])
    Gio._promisify(type.prototype, 'wait_async');
Gio._promisify(Tfg.Engine.prototype, 'wait_all_async');
Gio._promisify(Tfg.Engine.prototype, 'wait_for_room_async');

export const engine = Tfg.Engine.get_default();

export function array(values, shape = [values.length], dtype = Tfg.DType.FLOAT32) {
    return Tfg.NDArray.new_from_values(values, shape, dtype, null);
}

function show(value) {
    return JSON.stringify(value, (_key, item) =>
        ArrayBuffer.isView(item) ? `${item.constructor.name} [${item}]` : item);
}

export function assertEqual(actual, expected) {
    if (show(actual) !== show(expected))
        throw new Error(`got ${show(actual)}, expected ${show(expected)}`);
}

export async function assertFails(code, text, action) {
    try {
        await action();
    } catch (error) {
        if (error.message.includes(text) && (code === null || error.matches?.(Tfg.Error, code)))
            return;
        throw error;
    }
    throw new Error(`no error with “${text}”`);
}

// Resolves to the arguments of the next emission.
export function emission(source, name) {
    return new Promise(resolve => {
        const handler = source.connect(name, (...values) => {
            source.disconnect(handler);
            resolve(values);
        });
    });
}

export function later(callback) {
    GLib.timeout_add(GLib.PRIORITY_DEFAULT, 1, () => {
        callback();
        return GLib.SOURCE_REMOVE;
    });
}

// Resolves after a turn of the main loop.
export function turn() {
    return new Promise(later);
}

// Pushes a task that stays pending, and resolves to its completion once it has started.
export function pushDeferred(reads = [], writes = []) {
    return new Promise(resolve => {
        engine.push_func('deferred', reads, writes, completion => {
            completion.defer();
            resolve(completion);
            return true;
        });
    });
}

export async function runTests(tests) {
    let failed = false;

    print(`1..${Object.keys(tests).length}`);
    for (const [index, [name, test]] of Object.entries(tests).entries()) {
        try {
            await test();
            print(`ok ${index + 1} ${name}`);
        } catch (error) {
            failed = true;
            print(`not ok ${index + 1} ${name}`);
            printerr(`${error}\n${error.stack}`);
        }
    }
    if (failed)
        System.exit(1);
}
