// Pushes a sum and its gradient, and prints both when the engine has computed them.

import Gio from 'gi://Gio';
import Tfg from 'gi://Tfg?version=1.0';

Gio._promisify(Tfg.NDArray.prototype, 'wait_async');

const x = Tfg.NDArray.new_from_values([1, 2, 3], [3], Tfg.DType.FLOAT32, null);
x.attach_grad(Tfg.GradRequest.WRITE);
Tfg.set_recording(true);
const y = x.multiply(x).sum(null, false);
Tfg.set_recording(false);
y.backward();

await x.get_grad().wait_async(null);
print(`y = ${y.to_value()}, dy/dx = ${x.get_grad().to_string()}`);
