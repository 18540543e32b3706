"""Pushes a sum and its gradient, and prints both when the engine signals that they are ready."""

import gi

gi.require_version("Tfg", "1.0")
from gi.repository import GLib, Tfg

x = Tfg.array([1, 2, 3], dtype="float32")
x.attach_grad()
with Tfg.record():
    y = (x * x).sum()
y.backward()


def on_ready(gradient: Tfg.NDArray) -> None:
    print(f"y = {y:g}, dy/dx = {gradient}")
    loop.quit()


loop = GLib.MainLoop()
x.grad.connect("ready", on_ready)
loop.run()
