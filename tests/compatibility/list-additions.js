// Prints the names that the module adds to the namespace, and the defaults that it fills in.

import Tfg from 'gi://Tfg?version=1.0';

function listNames() {
    const owners = Object.getOwnPropertyNames(Tfg)
        .filter(name => /^[A-Z]/.test(name) && Tfg[name]?.prototype)
        .flatMap(name => [[`Tfg.${name}`, Tfg[name]], [name, Tfg[name].prototype]]);

    return [['Tfg', Tfg], ['Tfg.sym', Tfg.sym ?? {}], ...owners].flatMap(([name, owner]) =>
        Reflect.ownKeys(owner).map(key => `${name}.${String(key)}`));
}

const introspected = new Set(listNames());
const {uri} = imports.tensorflowG;

await import(uri);
const {DEFAULTS} = await import(uri.replace(/index\.js$/, 'arguments.js'));

for (const name of listNames()) {
    if (!introspected.has(name) && !/\._|\.connect/.test(name))
        print(`${name} exists`);
}
for (const [name, value] of Object.entries(DEFAULTS))
    print(`a parameter called ${name} defaults to ${value}`);
