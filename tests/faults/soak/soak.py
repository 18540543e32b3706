"""Usage: soak.py SEED FOLDER. For each number on its input it runs that often, and reports."""

import sys

import gi

gi.require_version("Soak", "1.0")
from gi.repository import Soak
from tensorflow_g import Tfg


class Copy(Tfg.CustomOp):
    def do_forward(self, call):
        call.assign(0, call.get_input(0))


Tfg.CustomOp.register("soak.script", Copy)
Soak.set_up(int(sys.argv[1]), sys.argv[2])
for line in sys.stdin:
    for _ in range(int(line)):
        Soak.run()
    Soak.report()
