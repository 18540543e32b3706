"""Lists, from the GIR, the calls that misuse.py and misuse.js make.

A call is [function, kind, arguments, arguments for an override]. One argument at a time takes every
value of its type while the others are sound, and then all vary together at random.
"""

import random
import re
from xml.etree import ElementTree

from misuse_values import (
    ANYTHING,
    BY_TYPE,
    CALLBACKS,
    LISTS,
    REORDERED,
    SMALL,
    SOUND,
    TARGETS,
    UNIFORM,
)

CORE = "{http://www.gtk.org/introspection/core/1.0}"
SINGLETONS = ["Engine", "Profiler"]


class Plan:
    def __init__(self, gir):
        self.namespace = ElementTree.parse(gir).find(f"{CORE}namespace")
        self.types = {element.get("name"): element for element in self.namespace}

    def values_of(self, name):
        element = self.types.get(name)
        kind = None if element is None else element.tag.removeprefix(CORE)
        if kind in ("enumeration", "bitfield"):
            members = [member.get("name").upper() for member in element.iter(f"{CORE}member")]
            return [*(f"Tfg.{name}.{member}" for member in members), 99, -1]
        if kind == "callback":
            # Where a callback has no GError, an exception is for the language to report.
            return CALLBACKS if element.get("throws") else CALLBACKS[:-1]
        if kind == "class" and not element.get("abstract"):
            # What the language's own constructor gives, without ours.
            return [*BY_TYPE.get(name, []), f"make(Tfg.{name})"]
        return BY_TYPE[name]

    def values_for(self, element):
        """Those of a parameter or a property."""
        items = element.find(f"{CORE}array/{CORE}type")
        if items is None:
            return self.values_of(element.find(f"{CORE}type").get("name"))
        if items.get("name") in LISTS:
            return LISTS[items.get("name")]
        each = self.values_of(items.get("name"))
        odd = ["[]", "[null]", f"[{each[0]}, null]", f"twice({each[0]})", f"many({each[0]})"]
        return [f"[{value}]" for value in each] + odd

    def settings(self, owner):
        """Each property of a class that can be set, with each value of its type."""
        for element in self.types[owner].findall(f"{CORE}property[@writable]"):
            for value in [*self.values_for(element), "null"]:
                yield element.get("name").replace("-", "_"), value, element.get("construct-only")

    def instances(self, owner):
        values = self.values_of(owner)
        return values + [
            f'make(Tfg.{owner}, "{key}", {value})'
            if is_fixed
            else f'with_property({values[0]}, "{key}", {value})'
            for key, value, is_fixed in self.settings(owner)
            if owner not in SINGLETONS
        ]

    def candidates(self, function, parameter):
        name = parameter.get("name")
        if parameter.tag == f"{CORE}instance-parameter":
            return [*SOUND.get(f"{function}:self", []), *self.instances(function.partition(".")[0])]
        if parameter.find(f"{CORE}type[@name='Gio.AsyncReadyCallback']") is not None:
            return [f'finish("{function.removesuffix("_async")}_finish")', "null"]
        values = self.values_for(parameter)
        if values is BY_TYPE["Gio.File"] and re.search("save|export|dump", function):
            values = TARGETS
        if name in SMALL:
            values = [value for value in values if value < 3]
        keys = [f"{function}:{name}", f"{function.partition('.')[0]}:{name}", name]
        sound = next((SOUND[key] for key in keys if key in SOUND), [])
        values = [str(value) for value in [*sound, *values]]
        if parameter.get("nullable") and f"{function}:{name}" not in SOUND:
            return ["null", *values]
        return [*values, "null", "{}"]

    def arguments(self, name, function):
        """The candidates for each argument that a script gives."""
        parameters = function.findall(f"{CORE}parameters/{CORE}parameter")
        hidden = {array.get("length") for array in function.iter(f"{CORE}array")}
        for parameter in parameters:
            if parameter.get("scope") and parameter.get("closure"):
                hidden |= {parameter.get("closure"), parameter.get("destroy")}
        given = function.findall(f"{CORE}parameters/{CORE}instance-parameter") + [
            parameter
            for position, parameter in enumerate(parameters)
            if str(position) not in hidden and parameter.get("direction") != "out"
        ]
        return [self.candidates(name, parameter) for parameter in given]

    def functions(self):
        for owner in [self.namespace, *self.namespace]:
            prefix = "" if owner is self.namespace else owner.get("name") + "."
            for kind in ["constructor", "function", "method"]:
                for function in owner.findall(CORE + kind):
                    name = prefix + function.get("name")
                    # A binding owns its references, and does not need these two.
                    counts = name.endswith((".ref", ".unref"))
                    if function.get("introspectable") != "0" and not counts:
                        yield name, kind, self.arguments(name, function)

    def calls(self, n_random):
        choose = random.Random(0).choice
        for name, kind, arguments in self.functions():
            sound = [values[0] for values in arguments]
            rows = [sound] + [
                [*sound[:position], value, *sound[position + 1 :]]
                for position, values in enumerate(arguments)
                for value in values[1:]
            ]
            rows += [[choose(values) for values in arguments] for _ in range(n_random)]
            for row in dict.fromkeys(map(tuple, rows)):
                yield name, kind, row, [row[i] for i in REORDERED.get(name, range(len(row)))]
        # Those of other classes are tried with each of their methods.
        for owner in SINGLETONS:
            for key, value, _ in self.settings(owner):
                row = [BY_TYPE[owner][0], str(value)]
                yield f"{owner}.{key}", "property", row, row

    def calls_of_additions(self, additions, n_random):
        """For what a binding has beyond the GIR, as [function, kind, least and most arguments].

        Their arguments have no types, so each takes any value.
        """
        chance = random.Random(0)
        known = {name for name, *_ in self.functions()}
        for name, kind, least, most in additions:
            if name in known:
                continue
            owners = self.values_of(name.partition(".")[0]) if kind == "method" else None
            rows = [[value] * least for value in UNIFORM] + [
                chance.choices(ANYTHING, k=chance.randint(least, most)) for _ in range(n_random)
            ]
            for number, row in enumerate(rows):
                # Most calls end at their first bad argument, so half start with a sound one.
                if number >= len(UNIFORM) and number % 2 == 0:
                    row[:1] = UNIFORM[: len(row[:1])]
                if owners is not None:
                    row.insert(0, str(owners[0] if number == 0 else chance.choice(owners)))
            for row in dict.fromkeys(map(tuple, rows)):
                yield name, f"added {kind}", row, row
