"""Usage: interfaces.py [--break]. Records the facts of the public interfaces in baselines/.

It refuses to drop one without --break, which is for what has not been released.
"""

import sys
from pathlib import Path

from command_facts import list_command
from facts import find_broken
from language_facts import list_javascript, list_vala
from library_facts import list_abi, list_gir, list_operators, list_settings
from python_facts import list_mxnet, list_python

BASELINES = Path(__file__).with_name("baselines")
INTERFACES = {
    "abi": list_abi,
    "command": list_command,
    "gir": list_gir,
    "javascript": list_javascript,
    "mxnet": list_mxnet,
    "operators": list_operators,
    "python": list_python,
    "settings": list_settings,
    "vala": list_vala,
}


def read_baseline(interface):
    path = BASELINES / f"{interface}.txt"
    return set(path.read_text().splitlines() if path.exists() else [])


if __name__ == "__main__":
    present = {interface: set(list_facts()) for interface, list_facts in INTERFACES.items()}
    broken = [line for key in present for line in find_broken(read_baseline(key), present[key])]
    if broken and sys.argv[1:] != ["--break"]:
        sys.exit("This would break:\n" + "\n".join(broken))
    for interface, lines in present.items():
        (BASELINES / f"{interface}.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
