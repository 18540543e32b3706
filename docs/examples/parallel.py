"""Three operators that each sleep, by default for 5 s, finish together.

With TFG_CUSTOM_OP_NUM_THREADS=1 they run in turn.
"""

import sys
import time

from tensorflow_g import Tfg

SECONDS = float(sys.argv[1]) if len(sys.argv) > 1 else 5


class SlowCopy(Tfg.CustomOp):
    def do_forward(self, call: Tfg.Call) -> None:
        sys.stdout.write(f"{self.get_name()} starts\n")
        time.sleep(SECONDS)
        call.get_output(0)[:] = call.get_input(0)
        sys.stdout.write(f"{self.get_name()} ends\n")


x = Tfg.array([1, 2, 3], dtype="float32")
start = time.monotonic()
copies = [SlowCopy(name=name)(x) for name in "ABC"]
total = Tfg.stack(copies).sum().item()
print(f"The copies add up to {total:g}, after {time.monotonic() - start:.1f} s")
