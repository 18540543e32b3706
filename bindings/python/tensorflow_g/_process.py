"""What the process needs to fork, to exit and to be interrupted safely."""

import atexit
import os
import signal
import sys
import threading

import gi.module
from gi.repository import Gio, GLib

from ._introspected import raw
from ._messages import localize


def make_classes() -> None:
    """Makes the classes that PyGObject would make when a call first returns one of their objects.

    It aborts if Ctrl-C comes while it does that.
    """
    for info in gi.Repository.get_default().get_infos("Tfg"):
        if isinstance(info, gi.module.RegisteredTypeInfo) and info.get_type_name() is not None:
            getattr(raw, info.get_name())
    for module, name in (Gio, "Cancellable"), (Gio, "File"), (Gio, "Task"), (GLib, "Bytes"):
        getattr(module, name)
    # The class of local files is private. The default Vfs would load GIO's modules.
    Gio.Vfs.get_local().get_file_for_path("/")


def _keep_work_off_engine_threads() -> None:
    # Daemon threads and later exit handlers may push on. The engine's threads outlive the
    # interpreter, and PyGObject crashes if they touch one of its objects then.
    raw.Engine.get_default().props.kind = raw.EngineKind.NAIVE
    # Unlike a second shutdown, this wait involves no other rank.
    raw.prepare_fork()


def _shut_down() -> None:
    # The drain cannot be cut into slices, and nothing is left to do after it: let Ctrl-C kill.
    on_main_thread = threading.current_thread() is threading.main_thread()
    take_over = on_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if take_over:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        raw.shutdown()
    except GLib.Error as error:
        print(
            localize(
                "tensorflow-g: a task failed and nothing waited for it: %(message)s",
                message=error.message,
            ),
            file=sys.stderr,
        )
    finally:
        _keep_work_off_engine_threads()
        if take_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def register_handlers() -> None:
    atexit.register(_shut_down)
    os.register_at_fork(before=raw.prepare_fork)
