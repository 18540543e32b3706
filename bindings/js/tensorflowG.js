// GJS has a search path for scripts, but none for ES modules. This script tells where the module is:
//
//     const {default: Tfg} = await import(imports.tensorflowG.uri);

/* eslint no-var: off, no-unused-vars: off -- a script exports what it declares with var */
var uri = imports.gi.Gio.File.new_for_commandline_arg(new Error().fileName)
    .resolve_relative_path('../tensorflow-g/index.js').get_uri();
