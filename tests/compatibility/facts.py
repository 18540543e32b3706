"""A fact is a line of text that a program may rely on.

Most hold only word for word. The forms in WIDENINGS also hold once they have been widened.
"""

import re


def to_names(text):
    return re.findall(r"[^(), ]+", text)


# Each takes the recorded value and the present one.
WIDENINGS = {
    "begins with": lambda old, new: to_names(new)[: len(to_names(old))] == to_names(old),
    "needs only": lambda old, new: set(to_names(new)) <= set(to_names(old)),
    "goes down to": lambda old, new: float(new) <= float(old),
    "goes up to": lambda old, new: float(new) >= float(old),
}
WIDENABLE = re.compile(f"(.*) ({'|'.join(WIDENINGS)}) (.*)")


def find_broken(recorded, present):
    changed = [found for line in present - recorded if (found := WIDENABLE.fullmatch(line))]

    def is_widened(line):
        old = WIDENABLE.fullmatch(line)
        return old and any(
            new.group(1, 2) == old.group(1, 2) and WIDENINGS[old[2]](old[3], new[3])
            for new in changed
        )

    return sorted(line for line in recorded - present if not is_widened(line))


def list_call(name, positional, required):
    yield f"{name} begins with ({', '.join(positional)})"
    yield f"{name} needs only ({', '.join(required)})"


def list_range(name, minimum, maximum):
    yield f"{name} goes down to {minimum}"
    yield f"{name} goes up to {maximum}"
