// What a scope releases, and what it leaves.

import {assertEqual, assertFails, emission, engine, runTests, turn} from './support.js';

const {default: Tfg} = await import(imports.tensorflowG.uri);

const released = arrays => arrays.map(array => array.is_released());

await runTests({
    'a bulk scope sets the size and restores it'() {
        const x = Tfg.array([1]);
        const [size, y] = Tfg.bulk(() => [Tfg.get_bulk_size(), x.add(x).multiply_scalar(3)], 10);

        assertEqual([size, Tfg.get_bulk_size(), y.to_value()], [10, 0, 6]);
    },

    'temporaries are released, but not what is returned, kept or older'() {
        const older = Tfg.array([1]);
        let temporaries, kept;
        const result = Tfg.scope(() => {
            temporaries = [
                older.exp(),
                Tfg.zeros([1], Tfg.DType.FLOAT32, null),
                Tfg.NDArray.new([1], Tfg.DType.FLOAT32, null),
                ...Tfg.invoke_full('topk', [older], {k: 1}),
            ];
            kept = Tfg.keep(older.negative());
            Tfg.invoke_full('add', [older, older], null, [older]);
            return {sums: [temporaries[1].add(older)]};
        });

        assertEqual(released(temporaries), Array(5).fill(true));
        assertEqual([result.sums[0], kept, older].map(array => array.to_value()), [2, -1, 2]);
    },

    async 'inner result goes to the outer scope, which ends on an exception too'() {
        let inner;
        await assertFails(null, 'thrown', () => Tfg.scope(() => {
            inner = Tfg.scope(() => Tfg.array([1]));
            assertEqual(inner.to_value(), 1);
            throw new Error('thrown');
        }));
        await assertFails(Tfg.Error.RELEASED, '', () => inner.to_value());
    },

    async 'async scopes do not take each other’s arrays'() {
        const made = [];
        const step = (value, gate) => Tfg.scope(async () => {
            const x = Tfg.array([value]);
            await gate;
            made.push(x, x.exp());
            return x.negative();
        });
        const fast = step(1, turn());
        const slow = step(2, fast.then(turn));
        const outsider = Tfg.array([3]);

        assertEqual([(await fast).to_value(), (await slow).to_value()], [-1, -2]);
        assertEqual(released([...made, outsider]), [true, true, true, true, false]);
    },

    'gradient goes where its array goes'() {
        const differentiate = x => {
            x.attach_grad(Tfg.GradRequest.WRITE);
            Tfg.scope(() => Tfg.record(() => x.multiply(x))).backward();
            return Tfg.scope(() => x.get_grad());
        };
        const older = Tfg.array([1]);
        let gradients;
        Tfg.scope(() => {
            const [dropped, returned, third] = [2, 3, 4].map(value => Tfg.array([value]));
            gradients = [older, dropped, returned, third].map(differentiate);
            return [returned, gradients[3]];
        });

        assertEqual(released(gradients), [false, true, false, false]);
        assertEqual([0, 2, 3].map(index => gradients[index].to_value()), [2, 6, 8]);
    },

    'batch is released, and its source is not'() {
        const source = Tfg.array([1, 2, 3, 4]);
        const iterator = Tfg.ArrayIterator.new([source], 2);
        const first = iterator.next();
        let second;
        Tfg.scope(() => {
            first.get_arrays();
            second = iterator.next();
        });

        assertEqual(released([source, ...first.get_arrays(), ...second.get_arrays()]),
            [false, false, true]);
    },

    async 'array with a handler is released after its signal'() {
        const {ready} = Tfg.scope(() => ({ready: emission(Tfg.array([1]).negative(), 'ready')}));
        const [array] = await ready;

        assertEqual(array.to_value(), -1);
        await turn();
        assertEqual(array.is_released(), true);
    },

    'task that a blocking wait runs is outside the scope'() {
        let made;
        engine.push_func('make', [], [], () => {
            made = Tfg.array([1]);
        });
        Tfg.scope(() => engine.wait_all());
        assertEqual(made.to_value(), 1);
    },
});
