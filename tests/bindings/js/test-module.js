// The module's promises, signals, parameters, tasks and thread state.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import System from 'system';

import {assertEqual, assertFails, engine, pushDeferred, runTests, turn} from './support.js';

const {default: Tfg} = await import(imports.tensorflowG.uri);

function threadState() {
    return [Tfg.is_recording(), Tfg.is_training(), Tfg.Context.get_default().get_index()];
}

await runTests({
    async 'waits are promises, with or without a cancellable or a callback'() {
        const x = Tfg.array([1]);
        const cancellable = new Gio.Cancellable();
        const result = await new Promise(resolve => x.wait_async(null, (_, each) => resolve(each)));
        const waits = [x, x.context, new Tfg.Variable()].map(each => each.wait_async());

        assertEqual(x.wait_finish(result), true);
        waits.push(engine.wait_all_async(), engine.wait_for_room_async(cancellable));
        assertEqual(await Promise.all(waits), Array(5).fill(true));
        cancellable.cancel();
        await assertFails(null, 'cancelled', () => x.wait_async(cancellable));
    },

    async 'functions of the namespace and inherited methods are promises'() {
        const [file, stream] = Gio.File.new_tmp('module-XXXXXX.idx');
        stream.output_stream.write_all(Uint8Array.of(0, 0, 8, 1, 0, 0, 0, 2, 1, 0), null);
        stream.close(null);
        const labels = await Tfg.load_idx_async(file);
        file.delete(null);

        const accuracy = new Tfg.AccuracyMetric();
        accuracy.update(Tfg.array([[0, 1], [0, 1]]), labels);
        assertEqual(await accuracy.get_value_async(), 0.5);
        await assertFails(null, 'module-', () => Tfg.load_idx_async(file));
    },

    async 'dropped array lives until its signal'() {
        const seen = [];
        (() => {
            Tfg.array([1]).add_scalar(2).connect('ready', sum => seen.push(sum.to_value()));
            Tfg.array([1]).take(Tfg.array([7n]), 0)
                .connect_after('failed', (_, error) => seen.push(error.code));
        })();
        System.gc();
        await assertFails(Tfg.Error.INDEX, '7', () => engine.wait_all_async());
        await turn();
        assertEqual(seen, [3, Tfg.Error.INDEX]);
    },

    async 'array is let go after its signal, or when none can come'() {
        const make = () => Tfg.array(new Float32Array(1000)).add_scalar(1);
        const isFreedAfter = async (before, action) => {
            await action();
            for (let turns = 0; turns < 100 && Tfg.cpu(0).memory_in_use > before; turns++) {
                await turn();
                System.gc();
            }
            return Tfg.cpu(0).memory_in_use <= before;
        };
        const before = Tfg.cpu(0).memory_in_use;
        const busy = await pushDeferred();

        assertEqual(await isFreedAfter(before, () => make().connect('ready', () => {})), true);
        busy.done();
        assertEqual(await isFreedAfter(before, async () => {
            const array = make();
            await array.wait_async();
            await turn();
            array.connect('ready', () => {});
        }), true);
    },

    async 'parameters can be an object'() {
        const x = Tfg.array([[1, 2], [3, 4]]);
        const sum = Tfg.invoke('sum', [x], {axis: [1], keepdims: true, dtype: undefined});
        const full = dtype => Tfg.invoke('full', [], {shape: [1], value: 2n ** 62n + 1n, dtype});
        const [values, indices] = Tfg.invoke_full('topk', [x], {k: 1});

        assertEqual([sum.get_shape(), sum.to_values()], [[2, 1], [3, 7]]);
        assertEqual(full('int64').toTypedArray(), BigInt64Array.of(2n ** 62n + 1n));
        assertEqual(full(Tfg.DType.UINT64).toTypedArray(), BigUint64Array.of(2n ** 62n + 1n));
        assertEqual([values.to_values(), indices.to_values()], [[2, 4], [1, 1]]);
        assertEqual(Tfg.invoke('clip', [x], {min: -Infinity, max: 2}).to_values(), [1, 2, 2, 2]);
        assertEqual(Tfg.invoke('clip', [x], ['min=3']).to_values(), [3, 3, 3, 4]);
        await assertFails(Tfg.Error.INVALID_ARGUMENT, 'colour',
            () => Tfg.invoke('exp', [x], {colour: 1}));
    },

    async 'task can be async, and need not return true'() {
        const variable = new Tfg.Variable();
        const order = [];
        const task = Tfg.Task.new('second', () => void order.push('second'));

        engine.push_func('first', [], [variable], async () => {
            await turn();
            order.push('first');
        });
        task.add_variable(variable, Tfg.Access.UPDATE);
        engine.push(task);
        await variable.wait_async();
        assertEqual(order, ['first', 'second']);
    },

    async 'task fails with whatever it throws'() {
        const reasons = [
            ['late\\0', 'late\0'],
            ['undefined', undefined],
            ['no text', Object.create(null)],
            ['busy', new GLib.Error(Gio.IOErrorEnum, Gio.IOErrorEnum.BUSY, 'busy')],
        ];
        for (const [text, reason] of reasons) {
            engine.push_func('throw', [], [], () => turn().then(() => Promise.reject(reason)));
            await assertFails(null, text, () => engine.wait_all_async());
        }
        engine.push_func('refuse', [], [], () => false);
        await assertFails(Tfg.Error.FAILED, 'returned false', () => engine.wait_all());
    },

    async 'thread state is set for a function, and restored'() {
        assertEqual(Tfg.record(threadState), [true, true, 0]);
        assertEqual(Tfg.record(threadState, {training: false}), [true, false, 0]);
        assertEqual(Tfg.record(() => Tfg.pause(threadState)), [false, false, 0]);
        assertEqual(Tfg.withContext(Tfg.cpu(1), () => Tfg.training(threadState)), [false, true, 1]);
        await assertFails(null, 'thrown', () => Tfg.record(() => {
            throw new Error('thrown');
        }));
        await assertFails(null, 'await', () => Tfg.record(async () => {}));
        assertEqual(threadState(), [false, false, 0]);
    },
});
