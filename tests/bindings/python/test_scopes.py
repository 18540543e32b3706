"""`with` blocks for the default context and autograd's flags."""

import threading

import pytest
from tensorflow_g import Tfg


def state():
    return Tfg.Context.get_default().get_index(), Tfg.is_recording(), Tfg.is_training()


def test_context_scopes_nest():
    with Tfg.cpu(1) as context:
        assert Tfg.array([1]).context is context
        with Tfg.cpu(2), Tfg.cpu(1):
            assert Tfg.full(1, 0.0).context is context
        assert state()[0] == 1
    assert Tfg.array([1]).context is Tfg.cpu()


def test_autograd_scopes_nest():
    with Tfg.record():
        assert state() == (0, True, True)
        with Tfg.pause():
            assert state() == (0, False, False)
            with Tfg.training():
                assert state() == (0, False, True)
        with Tfg.training(False):
            assert state() == (0, True, False)
        assert state() == (0, True, True)
    with Tfg.record(training=False):
        assert state() == (0, True, False)
    assert state() == (0, False, False)


def test_exception_ends_a_scope():
    with pytest.raises(KeyError), Tfg.cpu(1), Tfg.record():
        raise KeyError
    assert state() == (0, False, False)


def test_scopes_belong_to_their_thread():
    seen = []

    def observe():
        seen.append(state())
        with Tfg.cpu(2), Tfg.cpu(1):
            seen.append(state())
        seen.append(state())

    with Tfg.cpu(1), Tfg.record():
        thread = threading.Thread(target=observe)
        thread.start()
        thread.join()
        assert state() == (1, True, True)
    assert seen == [(0, False, False), (1, False, False), (0, False, False)]
