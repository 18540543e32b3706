// What the tests of custom operators share.

import GObject from 'gi://GObject';

import './support.js';

export const {default: Tfg} = await import(imports.tensorflowG.uri);

let nClasses = 0;

// An instance of a new subclass with these functions and properties.
export function operator({infer, forward, backward, ...properties}) {
    class Operator extends Tfg.CustomOp {}

    for (const [name, method] of Object.entries({infer, forward, backward})) {
        if (method !== undefined)
            Operator.prototype[`vfunc_${name}`] = method;
    }
    return new (GObject.registerClass({GTypeName: `Operator${nClasses++}`}, Operator))(properties);
}

export function copy(call) {
    call.assign(0, call.get_input(0));
}

export function leaf(values, options) {
    const array = Tfg.array(values, options);

    array.attach_grad(Tfg.GradRequest.WRITE);
    return array;
}

export async function read(array) {
    return [...await array.toTypedArrayAsync()];
}
