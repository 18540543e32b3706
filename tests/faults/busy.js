// Usage: busy.js ENDING SEED FOLDER. The twin of busy.py.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import GObject from 'gi://GObject';
import System from 'system';
import Tfg from '../../bindings/js/tensorflow-g/index.js';

const [ending, seed, folder] = System.programArgs;

const Double = GObject.registerClass(class extends Tfg.CustomOp {
    async vfunc_forward(call) {
        await call.get_input(0).wait_async();
        call.assign(0, call.get_input(0).multiply_scalar(2));
    }
});

const scores = Tfg.sym.fully_connected(Tfg.sym.variable('data'), {units: 4});
const loss = Tfg.sym.cross_entropy(scores, Tfg.sym.variable('label'));
const file = Gio.File.new_for_path(`${folder}/x.safetensors`);
let x = Tfg.ones([200, 200]);

// None of these waits for what it starts.
const steps = [
    () => (x = Tfg.invoke('tanh', [x.matmul(x)])),
    () => (x = Tfg.bulk(() => x.multiply_scalar(0.5).add(x))),
    () => (x = new Double().apply([x])),
    () => x.sum().connect('ready', () => {}),
    () => (x = x.to_storage(Tfg.StorageType.CSR).to_storage(Tfg.StorageType.DENSE)),
    () => {
        const module = Tfg.Module.new(loss, ['data'], ['label'], null);
        const arrays = [Tfg.ones([256, 64]), Tfg.zeros([256], Tfg.DType.INT64)];

        module.set_optimizer(Tfg.Adam.new(0.1), null);
        module.fit_async(Tfg.ArrayIterator.new(arrays, 32), null, 1, null, () => {});
    },
    () => {
        const bundle = Tfg.Bundle.new();

        bundle.add('x', x);
        bundle.save_async(file, Tfg.BundleFormat.AUTO, null, () => {});
    },
];

GLib.random_set_seed(Number(seed));
for (let left = GLib.random_int_range(0, 60); left > 0; left--) {
    if (GLib.random_int_range(0, 4) === 0)
        await x.wait_async();
    steps[GLib.random_int_range(0, steps.length)]();
}

if (ending === 'raise')
    throw new Error('as asked');
if (ending === 'exit')
    System.exit(3);
