// Usage: soak.js SEED FOLDER. For each number on its input it runs that often, and reports.

import Gio from 'gi://Gio';
import GObject from 'gi://GObject';
import Soak from 'gi://Soak?version=1.0';
import System from 'system';
import Tfg from '../../../bindings/js/tensorflow-g/index.js';

const Copy = GObject.registerClass(class extends Tfg.CustomOp {
    vfunc_forward(call) {
        call.assign(0, call.get_input(0));
    }
});

const [seed, folder] = System.programArgs;
const input = Gio.DataInputStream.new(Gio.UnixInputStream.new(0, false));

Tfg.CustomOp.register('soak.script', () => new Copy());
Soak.set_up(Number(seed), folder);
for (let line; (line = input.read_line_utf8(null)[0]) !== null;) {
    for (let run = 0; run < Number(line); run++) {
        Soak.run();
        // Left to itself, GJS keeps ten seconds of wrappers, however many that is on this machine.
        System.gc();
    }
    Soak.report();
}
