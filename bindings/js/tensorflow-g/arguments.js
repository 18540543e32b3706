// What every function takes, by the name of its parameter: a path for a file, a name for a dtype,
// and nothing where there is a default.

import Gio from 'gi://Gio';
import Tfg from 'gi://Tfg?version=1.0';

import {functions, override} from './introspected.js';
import {localize} from './messages.js';

// The generator of the TypeScript declarations reads these two.
const FILE = /(^|_)(file|folder)$/;
export const DEFAULTS = {
    ascending: false,
    attributes: null,
    axes: null,
    cancellable: null,
    classes: null,
    columns: null,
    context: null,
    contexts: null,
    dtype: Tfg.DType.FLOAT32,
    format: Tfg.BundleFormat.AUTO,
    head_grads: null,
    ignore_unknown: false,
    initializer: null,
    inputs: null,
    keepdims: false,
    label_name: null,
    label_names: null,
    labels: null,
    n_epochs: 1,
    n_features: 0,
    name: null,
    output_grads: null,
    output_name: null,
    parameters: null,
    parameters_file: null,
    part: null,
    priority: 0,
    request: Tfg.GradRequest.WRITE,
    retain_graph: false,
    sort_by: null,
    store: null,
    training: false,
    types: null,
    validation: null,
    zero_based: false,
};

const toFile = file =>
    typeof file === 'string' ? Gio.File.new_for_commandline_arg(file) : file;
export const toDType = dtype => typeof dtype === 'string' ? Tfg.dtype_parse(dtype)[1] : dtype;

// GJS would take a misspelt Tfg.DType, which is undefined, for float32.
function checkDType(dtype) {
    if (dtype === undefined || dtype === null)
        throw new TypeError(localize('expected a dtype, not %s', dtype));
    return dtype;
}

function converterFor(parameter, mayBeOmitted, makesArray) {
    if (FILE.test(parameter))
        return value => toFile(value ?? DEFAULTS[parameter]);
    if (parameter === 'dtype')
        return value => toDType(makesArray ? value ?? DEFAULTS.dtype : checkDType(value));
    if (mayBeOmitted && Object.hasOwn(DEFAULTS, parameter))
        return value => value ?? DEFAULTS[parameter];
    return null;
}

for (const {owner, name, parameters} of functions) {
    const makesArray = parameters.includes('context');
    // What a setter sets has no default.
    const converters = parameters.map((parameter, index) =>
        converterFor(parameter, index > 0 || !name.startsWith('set_'), makesArray));

    if (!converters.some(Boolean))
        continue;
    override(owner, name, original => function (...values) {
        // At a missing argument that has no default it stops, and leaves GJS to complain.
        for (let i = 0; i < values.length || converters[i]; i++) {
            if (converters[i])
                values[i] = converters[i](values[i]);
        }
        return original.apply(this, values);
    });
}
