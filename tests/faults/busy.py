"""Usage: busy.py ENDING SEED FOLDER. Keeps the library busy, and ends at a random moment."""

# The first operator would import it. CPython ends with status 1 after Ctrl-C if another thread then
# evaluates source text, as this import does.
import inspect  # noqa: F401
import os
import random
import signal
import sys
import threading

from tensorflow_g import Tfg

ending, chance = sys.argv[1], random.Random(int(sys.argv[2]))


class Double(Tfg.CustomOp):
    def do_forward(self, call):
        call.assign(0, call.get_input(0) * 2)


def make_module():
    scores = Tfg.sym.fully_connected(Tfg.sym.variable("data"), units=4)
    module = Tfg.Module(Tfg.sym.cross_entropy(scores, Tfg.sym.variable("label")), "data", "label")
    module.set_optimizer(Tfg.Adam())
    return module, Tfg.ArrayIterator.new([Tfg.ones((256, 64)), Tfg.zeros((256,), "int64")], 32)


def work(chance, n_steps):
    x, (module, batches) = Tfg.ones((200, 200)), make_module()
    for _ in range(n_steps):
        match chance.randrange(7):
            case 0:
                x = Tfg.tanh(x @ x)
            case 1:
                with Tfg.bulk():
                    x = Tfg.relu(x * 0.5 + 1) - 1
            case 2:
                x = Double()(x)
            case 3:
                x.sum().item()
            case 4:
                x = x.to_storage("csr").to_storage("dense")
            case 5:
                module.fit(batches)
            case 6:
                Tfg.save(os.path.join(sys.argv[3], "x.safetensors"), {"x": x})


def work_for_ever(seed):
    work(random.Random(seed), 10**9)


def check_child():
    child = os.fork()
    if child == 0:
        total = Double()(Tfg.ones((300, 300)) @ Tfg.ones((300, 300))).max().item()
        sys.exit(7 if total == 600 else 1)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


# A fork must not meet another thread inside GLib; see "Exit and fork" in the manual.
for _ in range(chance.randrange(3) if ending != "fork" else 0):
    threading.Thread(target=work_for_ever, args=[chance.random()], daemon=True).start()

if ending == "interrupt":
    threading.Timer(chance.random() ** 2 / 5, os.kill, [os.getpid(), signal.SIGINT]).start()
    work_for_ever(chance.random())
work(chance, chance.randrange(40))
if ending == "fork":
    check_child()
if ending == "raise":
    raise RuntimeError("as asked")
sys.exit(3)
