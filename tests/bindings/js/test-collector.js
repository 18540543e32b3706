// No callback is lost to the garbage collector.

import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import System from 'system';

import {copy, operator, Tfg} from './operators.js';
import {array, assertEqual, engine, runTests} from './support.js';

const loop = GLib.MainContext.default();
const copier = operator({forward: copy});

function dropPendingWork(seen) {
    const variable = Tfg.Variable.new();

    engine.push_func('dropped', [], [variable], completion => completion.defer());
    variable.wait_async(null, () => seen.push('wait'));
    array([1]).map(Tfg.Access.READ);
    Tfg.PrefetchIterator.new(Tfg.ArrayIterator.new([array([1, 2])], 1), 2).next();
    copier.apply([array([1])]).connect('ready', () => seen.push('ready'));
}

await runTests({
    // The buffers start a collection, and the objects make its sweep outlast a slice of 10 ms.
    'callbacks run between the allocations that drive a collection'() {
        const x = array([1]);
        const garbage = Array.from({length: 100000}, () => new GObject.Object());

        System.gc();
        garbage.length = 0;
        for (let step = 0; step < 1000; step++) {
            let hasCome = false;

            garbage.push(new Uint8Array(100000));
            x.wait_async(null, () => (hasCome = true));
            while (loop.iteration(false))
                continue;
            assertEqual([hasCome, Tfg.scope(() => copier.apply([x]).to_values())], [true, [1]]);
        }
    },

    'what a collection frees calls back only after it'() {
        const seen = [];

        dropPendingWork(seen);
        while (seen.length < 2) {
            const before = [...seen];

            System.gc();
            assertEqual(seen, before);
            loop.iteration(false);
        }
        assertEqual(seen.sort(), ['ready', 'wait']);
    },
});
