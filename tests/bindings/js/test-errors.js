// Each kind of mistake is a GError, after which the engine goes on.

import Gio from 'gi://Gio';
import Tfg from 'gi://Tfg?version=1.0';

import {array, assertEqual, assertFails, engine, runTests} from './support.js';

const x = array([1, 2, 3, 4, 5, 6], [2, 3]);

function mistake(code, text, action) {
    return async () => {
        await assertFails(code, text, action);
        assertEqual(x.add(x).to_values(), [2, 4, 6, 8, 10, 12]);
        assertEqual(engine.wait_all(), true);
    };
}

function loadDamagedFile() {
    const [file] = Gio.File.new_tmp('damaged-XXXXXX.idx');
    try {
        const contents = new Uint8Array([0, 0, 8, 1, 0, 0, 0, 5, 1, 2]);
        file.replace_contents(contents, null, false, Gio.FileCreateFlags.NONE, null);
        Tfg.load_idx(file, null, null);
    } finally {
        file.delete(null);
    }
}

await runTests({
    'shape': mistake(Tfg.Error.SHAPE, '(2, 3)', () => x.add(array([1, 2]))),
    'dtype': mistake(Tfg.Error.DTYPE, 'float32', () => Tfg.invoke('invert', [x], null)),
    'axis': mistake(Tfg.Error.INDEX, 'axis 2', () => x.sum([2], false)),
    'index': mistake(Tfg.Error.INDEX, '5', () => x.index('5, :')),
    'parameter': mistake(Tfg.Error.INVALID_ARGUMENT, 'sideways',
        () => Tfg.invoke('pad', [x], ['mode=sideways'])),
    'damaged IDX file': mistake(Tfg.Error.FORMAT, 'damaged-', loadDamagedFile),
    'allocation': mistake(Tfg.Error.OUT_OF_MEMORY, '',
        () => Tfg.ones([2 ** 50], Tfg.DType.FLOAT32, null).wait_async(null)),
});
