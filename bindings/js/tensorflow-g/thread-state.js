// Runs a function with the thread's recording, training, default context or bulk size changed.

import Tfg from 'gi://Tfg?version=1.0';

import {localize} from './messages.js';

export function checkPlain(action) {
    if (action?.[Symbol.toStringTag] === 'AsyncFunction') {
        throw new TypeError(
            localize('a thread’s state does not survive an await: use a plain function'));
    }
}

// `change` returns the value that it replaces.
function runWith(change, value, action) {
    checkPlain(action);

    const previous = change(value);
    try {
        return action();
    } finally {
        change(previous);
    }
}

function recordingScope(recording) {
    return (action, {training = recording} = {}) =>
        runWith(Tfg.set_training, training, () => runWith(Tfg.set_recording, recording, action));
}

Tfg.record = recordingScope(true);
Tfg.pause = recordingScope(false);
Tfg.training = (action, enabled = true) => runWith(Tfg.set_training, enabled, action);
Tfg.withContext = (context, action) => runWith(next => next.make_default(), context, action);
Tfg.bulk = (action, size = 64) => runWith(Tfg.set_bulk_size, size, action);
