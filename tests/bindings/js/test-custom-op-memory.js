// Steps on 4 MB arrays stay flat, though the collector is never asked to run.

import GLib from 'gi://GLib';

import {leaf, operator, read, Tfg} from './operators.js';
import {assertEqual, engine, runTests} from './support.js';

const SIZE = 1e6;

// The gradient is the saved output, times that of the output.
const double = operator({
    backward_needs: [],
    async forward(call) {
        await call.get_input(0).wait_async();
        const y = call.get_input(0).multiply_scalar(2);

        call.save('y', y);
        call.assign(0, y);
    },
    backward(call) {
        call.assign(0, call.get_saved('y').multiply(call.get_output_grad(0)));
    },
});

async function assertFlat(step, nSteps = 100) {
    const x = leaf(new Float32Array(SIZE).fill(3));
    const before = Tfg.cpu(0).memory_in_use;

    for (let index = 0; index < nSteps; index++) {
        assertEqual(await Tfg.scope(() => read(step(x).at(SIZE - 1))), [6]);
        await engine.wait_all_async();

        // The gradient of x, and less than one array more.
        const growth = Tfg.cpu(0).memory_in_use - before;
        if (growth >= 2 * 4 * SIZE)
            throw new Error(`${growth} more bytes are in use after step ${index}`);
    }
    x.release();
}

await runTests({
    'with a backward pass': () => assertFlat(x => {
        Tfg.record(() => double.apply([x])).backward();
        return x.get_grad();
    }, GLib.getenv('TFG_TEST_FULL') ? 10000 : 100),

    'recorded, and never differentiated':
        () => assertFlat(x => Tfg.record(() => double.apply([x]))),

    'not recorded': () => assertFlat(x => double.apply([x])),
});
