"""A program that was written against a release goes on working."""

import inspect

import pytest
from facts import find_broken
from interfaces import INTERFACES, read_baseline
from library_facts import read_gir
from python_facts import list_dialect_modules


@pytest.mark.parametrize("interface", INTERFACES)
def test_nothing_is_broken_or_unrecorded(interface):
    present, recorded = set(INTERFACES[interface]()), read_baseline(interface)
    assert len(recorded) > 10
    assert find_broken(recorded, present) == [], "these promises are broken"
    assert sorted(present - recorded) == [], "run tests/compatibility/record"


def test_every_derivable_class_can_grow():
    namespace = read_gir().find("namespace")
    structs = [cls.get("type-struct") for cls in namespace.findall("class") if not cls.get("final")]
    assert "CustomOpClass" in structs
    for name in structs:
        assert namespace.find(f"record[@name='{name}']/field[@name='padding']") is not None, name


@pytest.mark.parametrize("module", list_dialect_modules(), ids=lambda module: module.__name__)
def test_no_helper_of_the_dialect_looks_public(module):
    defined = {
        name
        for name, value in vars(module).items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and value.__module__ == module.__name__
        and not name.startswith("_")
    }
    assert defined <= set(getattr(module, "__all__", ()))
