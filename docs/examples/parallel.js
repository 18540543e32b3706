// Three operators that each wait for a timer, by default of 5 s, finish together on one thread.

import GObject from 'gi://GObject';

const {default: Tfg} = await import(imports.tensorflowG.uri);

const SECONDS = Number(ARGV[0] ?? 5);

const SlowCopy = GObject.registerClass(class SlowCopy extends Tfg.CustomOp {
    async vfunc_forward(call) {
        print(`${this.name} starts`);
        await new Promise(resolve => setTimeout(resolve, 1000 * SECONDS));
        call.assign(0, call.get_input(0));
        print(`${this.name} ends`);
    }
});

const x = Tfg.array([1, 2, 3]);
const start = Date.now();
const copies = ['A', 'B', 'C'].map(name => new SlowCopy({name}).apply([x]));
const [total] = await Tfg.stack(copies, 0).sum(null, false).toTypedArrayAsync();
print(`The copies add up to ${total}, after ${((Date.now() - start) / 1000).toFixed(1)} s`);
