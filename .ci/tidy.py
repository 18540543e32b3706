"""Usage: tidy.py BUILD_DIR FILE...

Runs clang-tidy on those of the files that the build compiles, once each. Headers are checked
through the sources that include them.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(database: str, source: Path) -> bool:
    command = ["clang-tidy-14", "--quiet", "-p", database, str(source)]
    # The flags are gcc's, and clang 14 does not see that a g_autoptr variable is used.
    command += ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-unused-variable"]
    # .clang-tidy makes our warnings errors; the build's -Werror would add those of GLib's headers.
    command.append("--extra-arg=-Wno-error")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    entries: dict[Path, dict[str, str]] = {}
    for entry in json.loads(Path(sys.argv[1], "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        # A vector source has an entry for each instruction set.
        if source in wanted and (source not in entries or "LEVEL_AVX2" in entry["command"]):
            entries[source] = entry

    with (
        tempfile.TemporaryDirectory() as database,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        Path(database, "compile_commands.json").write_text(json.dumps(list(entries.values())))
        return list(pool.map(lambda source: tidy(database, source), entries)).count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
