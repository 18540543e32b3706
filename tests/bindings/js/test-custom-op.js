// Operators written in JavaScript.

import GObject from 'gi://GObject';
import System from 'system';

import {copy, leaf, operator, read, Tfg} from './operators.js';
import {assertEqual, assertFails, engine, later, runTests, turn} from './support.js';

const Scale = GObject.registerClass(class Scale extends Tfg.CustomOp {
    constructor({factor = '1'} = {}) {
        super({backward_needs: []});
        this.factor = Number(factor);
    }

    async vfunc_forward(call) {
        await turn();
        call.assign(0, call.get_input(0).multiply_scalar(this.factor));
    }

    vfunc_backward(call) {
        call.assign(0, call.get_output_grad(0).multiply_scalar(this.factor));
    }
});

// tanh (data @ weight)
const layer = operator({
    argument_names: ['data', 'weight'],
    infer(call) {
        const [batch, features] = call.get_input_shape(0);

        call.set_input_shape(1, [features, 4]);
        call.set_output_shape(0, [batch, 4]);
    },
    async forward(call) {
        const sums = await call.get_input(0).matmul(call.get_input(1)).toTypedArrayAsync();

        call.assign(0, sums.map(Math.tanh));
    },
    async backward(call) {
        await turn();
        const y = call.get_output(0);
        const head = y.multiply(y).negative().add_scalar(1).multiply(call.get_output_grad(0));

        call.assign(0, head.matmul(call.get_input(1).transpose(null)));
        call.assign(1, call.get_input(0).transpose(null).matmul(head));
    },
});

async function train(apply) {
    const normal = shape => Tfg.random_normal(shape, 0, 0.5, Tfg.DType.FLOAT64, null);
    Tfg.seed(1);
    const [x, target, ...weights] = [[8, 3], [8, 4], [3, 4], [4, 4]].map(normal);
    const optimizer = Tfg.Sgd.new(0.2, 0.9);
    const losses = [];

    for (const weight of weights) {
        weight.attach_grad(Tfg.GradRequest.WRITE);
        optimizer.add_weight(weight);
    }
    for (let step = 0; step < 20; step++) {
        losses.push(Tfg.scope(() => {
            const loss = Tfg.record(() => weights.reduce((data, weight) => apply(data, weight), x)
                .subtract(target).power_scalar(2).mean(null, false));
            loss.backward();
            optimizer.step();
            return loss;
        }));
    }

    const [[first], [last]] = await Promise.all([losses[0], losses.at(-1)].map(read));
    assertEqual(last < 0.7 * first, true);
    return (await Promise.all(weights.map(read))).flat();
}

await runTests({
    async 'network trains to the same weights as with the built-in layer'() {
        const expected = await train((data, weight) => data.matmul(weight).tanh());
        const weights = await train((data, weight) => layer.apply([data, weight]));

        assertEqual(weights.map((value, index) => Math.abs(value - expected[index]) < 1e-12),
            Array(28).fill(true));
    },

    async 'inference fills in an input, and refuses a wrong one'() {
        const call = layer.new_infer_call();

        call.set_input_shape(0, [5, 3]);
        call.set_input_dtype(0, Tfg.DType.FLOAT64);
        layer.complete_types(call);
        assertEqual([call.get_input_shape(1), call.get_output_shape(0)], [[3, 4], [5, 4]]);
        await assertFails(Tfg.Error.SHAPE, '(3, 4)',
            () => layer.apply([Tfg.array([[1, 2, 3]]), Tfg.array([[1]])]));
    },

    'several outputs take arrays, numbers, lists and typed arrays'() {
        const outputs = operator({
            output_names: ['array', 'number', 'list', 'typed', 'exact'],
            infer: call => void call.set_output_dtype(4, Tfg.DType.INT64),
            forward(call) {
                [call.get_input(0), 7, [8, 9], Int8Array.of(4, 3, 2, 1), 2n ** 62n + 1n]
                    .forEach((value, index) => call.assign(index, value));
            },
        }).apply_all([Tfg.array([[1, 2], [3, 4]])]);

        assertEqual(outputs.map(output => output.toTypedArray().join()),
            ['1,2,3,4', '7,7,7,7', '8,9,8,9', '4,3,2,1', Array(4).fill(2n ** 62n + 1n).join()]);
    },

    async 'auxiliary state is updated in training'() {
        const total = Tfg.array([0]);
        const counter = operator({
            auxiliary_names: ['total'],
            async forward(call) {
                await turn();
                const state = call.get_auxiliary_state(0);
                if (call.is_training())
                    state.add(call.get_input(0)).copy_into(state, 0);
            },
        });

        for (const [value, training] of [[1, true], [10, false], [100, true]])
            Tfg.training(() => counter.apply([Tfg.array([value]), total]), training);
        assertEqual(await read(total), [101]);
    },

    async 'each backward gets what its own forward saved, as often as it runs'() {
        const saver = operator({
            backward_needs: [],
            forward(call) {
                call.save('array', call.get_input(0).add_scalar(1));
                call.save('object', {factor: call.get_input(0).to_value()});
            },
            async backward(call) {
                await turn();
                const {factor} = call.get_saved('object');
                call.assign(0, call.get_saved('array').multiply_scalar(factor));
            },
        });
        const inputs = [leaf([2]), leaf([5])];
        const outputs = Tfg.record(() => inputs.map(x => saver.apply([x])));

        for (const retain of [true, false]) {
            await engine.wait_all_async();
            System.gc();
            Tfg.backward(outputs, null, retain);
            assertEqual(await Promise.all(inputs.map(x => read(x.get_grad()))), [[6], [30]]);
        }
    },

    async 'registered name takes parameters, and has a gradient'() {
        Tfg.CustomOp.register('test.scale', parameters => new Scale(parameters), 'Scales.');
        const x = leaf([1, 2]);
        const y = Tfg.record(() => Tfg.invoke('test.scale', [x], {factor: 2.5}));

        y.backward();
        assertEqual(Tfg.OperatorInfo.lookup('test.scale').get_description(), 'Scales.');
        assertEqual(await read(Tfg.invoke('test.scale', [x])), [1, 2]);
        Tfg.CustomOp.unregister('test.scale');
        assertEqual([await read(y), await read(x.get_grad())], [[2.5, 5], [2.5, 2.5]]);
        await assertFails(Tfg.Error.NOT_FOUND, 'test.scale', () => Tfg.invoke('test.scale', [x]));
    },

    async 'async calls overlap, each on its own context'() {
        const seen = [];
        let arrive;
        const everyone = new Promise((resolve, reject) => {
            const alarm = setTimeout(() => reject(new Error('the calls ran in turn')), 30000);
            arrive = () => seen.length === 3 && resolve(clearTimeout(alarm));
        });
        const meet = operator({
            async forward(call) {
                seen.push(call.get_input(0).slice(0, 1).context.get_index());
                arrive();
                await everyone;
                copy(call);
            },
        });
        const x = Tfg.array([1]);
        const inputs = [x, x, Tfg.array([2], {context: Tfg.cpu(1)})];
        const outputs = inputs.map(each => meet.apply([each]));

        assertEqual(await Promise.all(outputs.map(read)), [[1], [1], [2]]);
        assertEqual(seen.sort(), [0, 0, 1]);
    },

    async 'operators nest, blocking or awaiting'() {
        const nested = finish => operator({
            forward(call) {
                const x = call.get_input(0);

                if (x.to_value() === 0)
                    return void call.assign(0, 100);
                return finish(this.apply([x.subtract_scalar(1)]),
                    value => void call.assign(0, value + 1));
            },
        }).apply([Tfg.array([20])]);

        assertEqual(nested((y, assign) => assign(y.to_value())).to_value(), 120);
        assertEqual(await read(nested(async (y, assign) => assign(...await read(y)))), [120]);
    },

    async 'subclass can chain up'() {
        const Shifted = GObject.registerClass(class Shifted extends Scale {
            async vfunc_forward(call) {
                await super.vfunc_forward(call);
                await turn();
                call.assign(0, call.get_output(0).add_scalar(1));
            }
        });

        assertEqual(await read(new Shifted({factor: 2}).apply([Tfg.array([3])])), [7]);
    },

    async 'call that is deferred by hand keeps its arrays until it is done'() {
        let x;
        const forward = call => {
            x = call.get_input(0);
            call.defer();
            later(() => {
                call.assign(0, x);
                call.done();
            });
        };

        for (const each of [forward, async call => forward(call)]) {
            assertEqual(await read(operator({forward: each}).apply([Tfg.array([3])])), [3]);
            assertEqual(x.is_released(), true);
        }
    },

    async 'dropped operator lives until its signal'() {
        let nCompleted = 0;
        (() => {
            const dropped = operator({forward: copy});
            dropped.apply([Tfg.array([1])]);
            dropped.apply([Tfg.array([1])]);
            dropped.connect('completed', () => nCompleted++);
        })();
        engine.wait_all();
        System.gc();
        System.gc();
        await turn();
        assertEqual(nCompleted, 2);
    },
});
