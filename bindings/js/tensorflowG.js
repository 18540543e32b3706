// GJS has a search path for scripts, but none for ES modules. This one says where ours is:
//
//     const {default: Tfg} = await import(imports.tensorflowG.uri);

// A script exports what it declares with var.
// eslint-disable-next-line no-var, no-unused-vars
var uri = imports.gi.Gio.File.new_for_commandline_arg(new Error().fileName)
    .resolve_relative_path('../tensorflow-g/index.js').get_uri();
