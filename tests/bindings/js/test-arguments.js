import GLib from 'gi://GLib';

import {assertEqual, assertFails, runTests} from './support.js';

const {default: Tfg} = await import(imports.tensorflowG.uri);

await runTests({
    'trailing arguments have defaults'() {
        const x = Tfg.array([[1, 2], [3, 4]]);

        x.attach_grad();
        Tfg.backward([Tfg.record(() => x.multiply(x).sum())]);
        assertEqual(x.get_grad().to_values(), [2, 4, 6, 8]);
        assertEqual(x.transpose().sum([1]).to_values(), [4, 6]);
        assertEqual(Tfg.zeros([2]).dtype, Tfg.DType.FLOAT32);
    },

    async 'an argument without a default is still needed'() {
        await assertFails(null, 'argument', () => Tfg.full([2]));
        await assertFails(null, 'argument', () => Tfg.set_training());
    },

    async 'a dtype may be its name'() {
        assertEqual(Tfg.ones([1], 'int8').astype('uint16').toTypedArray(), Uint16Array.of(1));
        await assertFails(null, 'float33', () => Tfg.ones([1], 'float33'));
    },

    async 'a cast has no default dtype'() {
        await assertFails(null, 'expected a dtype', () => Tfg.ones([1]).astype(Tfg.DType.FLOT16));
    },

    async 'a scope of symbols would not outlast an await'() {
        await assertFails(null, 'plain function', () => Tfg.sym.scope({prefix: 'a'}, async () => {
            await null;
        }));
    },

    async 'a file may be its path'() {
        const folder = GLib.dir_make_tmp(null);
        const path = `${folder}/a.npz`;
        const bundle = Tfg.Bundle.new();

        try {
            bundle.add('a', Tfg.array([5]));
            await bundle.save_async(path);
            assertEqual(Tfg.Bundle.load(path).lookup('a').to_values(), [5]);
        } finally {
            GLib.unlink(path);
            GLib.rmdir(folder);
        }
    },
});
