// JavaScript functions as tasks. They run on the main context, whatever affinity is asked for.

import Tfg from 'gi://Tfg?version=1.0';

import {array, assertEqual, assertFails, engine, later, pushDeferred, runTests} from './support.js';

await runTests({
    async 'writers run in push order, from the main loop'() {
        const variable = new Tfg.Variable();
        const order = [];
        for (const index of [0, 1, 2])
            engine.push_func('append', [], [variable], () => order.push(index) > 0);
        await variable.wait_async(null);
        assertEqual(order, [0, 1, 2]);
    },

    'blocking wait runs a task, which can compute'() {
        const sums = [];
        const task = Tfg.Task.new('sum', () => sums.push(array([1]).add_scalar(2).to_value()) > 0);
        task.set_affinity(Tfg.Affinity.POOL);
        engine.push(task);
        engine.push(task);
        engine.wait_all();
        assertEqual(sums, [3, 3]);
    },

    async 'deferred readers overlap, and hold up a writer'() {
        const variable = new Tfg.Variable();
        const order = [];
        const readers = [0, 1, 2].map(() => pushDeferred([variable], []));
        engine.push_func('write', [], [variable], () => order.push('write') > 0);
        for (const completion of await Promise.all(readers)) {
            later(() => {
                order.push('read');
                completion.done();
            });
        }
        await variable.wait_async(null);
        assertEqual(order, ['read', 'read', 'read', 'write']);
    },

    async 'blocking on a deferred task of this thread is an error'() {
        const variable = new Tfg.Variable();
        const completion = await pushDeferred([], [variable]);
        await assertFails(Tfg.Error.WOULD_DEADLOCK, '', () => variable.wait());
        completion.done();
        assertEqual(await variable.wait_async(null), true);
    },

    async 'deferred task can fail'() {
        const variable = new Tfg.Variable();
        const completion = await pushDeferred([], [variable]);
        later(() => completion.fail(new Tfg.Error({code: Tfg.Error.SHAPE, message: 'late'})));
        await assertFails(Tfg.Error.SHAPE, 'late', () => variable.wait_async(null));
    },

    async 'exception becomes the error of the task'() {
        engine.push_func('throw', [], [], () => {
            throw new TypeError('thrown');
        });
        await assertFails(null, 'thrown', () => engine.wait_all_async(null));
        assertEqual(engine.wait_all(), true);
    },
});
