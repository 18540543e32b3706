// From a push to its signal, and the _async calls as promises.

import Gio from 'gi://Gio';
import Tfg from 'gi://Tfg?version=1.0';

import {array, assertEqual, assertFails, emission, engine, runTests} from './support.js';

await runTests({
    async 'ready comes after the push has returned'() {
        const order = [];
        const sum = array([1, 2]).add(array([10, 20]));
        sum.connect('ready', () => order.push('ready'));
        engine.wait_all();
        order.push('pushed');
        const [source] = await emission(sum, 'ready');
        assertEqual(order, ['pushed', 'ready']);
        assertEqual([source === sum, sum.to_values()], [true, [11, 22]]);
    },

    async 'failure is signalled on the array and the engine'() {
        const taskFailed = emission(engine, 'task-failed');
        const failed = array([1]).take(array([7], [1], Tfg.DType.INT64), 0);
        const [, error] = await emission(failed, 'failed');
        const [, name, cause] = await taskFailed;
        assertEqual(error.matches(Tfg.Error, Tfg.Error.INDEX), true);
        assertEqual([name, cause.message], ['take', error.message]);
        await assertFails(Tfg.Error.INDEX, '7', () => engine.wait_all_async(null));
        await assertFails(Tfg.Error.INDEX, '7', () => failed.wait_async(null));
    },

    async 'engine and context tell of completed work'() {
        const x = array([1]);
        const completed = emission(engine, 'task-completed');
        const idle = [emission(engine, 'idle'), emission(Tfg.cpu(0), 'idle')];
        x.exp();
        assertEqual((await completed).slice(1), ['exp', 1]);
        await Promise.all(idle);
        assertEqual(engine.pending_tasks, 0);
    },

    async 'every wait has a promise'() {
        const x = Tfg.ones([300, 300], Tfg.DType.FLOAT32, null);
        const total = Tfg.invoke('matmul', [x, x], null).sum(null, false);
        const results = await Promise.all([
            total.wait_async(null),
            total.get_context().wait_async(null),
            new Tfg.Variable().wait_async(null),
            engine.wait_all_async(null),
            engine.wait_for_room_async(null),
        ]);
        assertEqual([results, total.to_value()], [Array(5).fill(true), 300 ** 3]);
    },

    async 'cancelled wait rejects'() {
        const cancellable = new Gio.Cancellable();
        cancellable.cancel();
        const error = await array([1]).wait_async(cancellable).catch(reason => reason);
        assertEqual(error.matches(Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED), true);
    },

    'typed arrays go in and out as bytes'() {
        const bytes = new Uint8Array(new BigInt64Array([2n ** 62n + 1n]).buffer);
        const x = Tfg.NDArray.new_from_bytes(bytes, [1], Tfg.DType.INT64, null);
        const {buffer, byteOffset} = x.add_scalar(2).to_bytes().toArray();
        assertEqual(String(new BigInt64Array(buffer, byteOffset, 1)[0]), String(2n ** 62n + 3n));
    },

    'registry can be queried'() {
        const parameters = Tfg.OperatorInfo.lookup('clip').list_parameters();
        assertEqual(parameters.map(parameter => parameter.get_name()), ['min', 'max']);
    },
});
