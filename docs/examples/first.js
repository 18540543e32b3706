// Pushes a sum and its gradient, and prints both when the engine has computed them.

const {default: Tfg} = await import(imports.tensorflowG.uri);

const x = Tfg.array([1, 2, 3]);
x.attach_grad(Tfg.GradRequest.WRITE);
const y = Tfg.record(() => x.multiply(x).sum(null, false));
y.backward();

await x.get_grad().wait_async();
print(`y = ${y.to_value()}, dy/dx = ${x.get_grad().to_string()}`);
