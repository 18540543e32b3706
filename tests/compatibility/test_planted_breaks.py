"""The check fails on each kind of break, and passes on each kind of addition."""

import copy
import re
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import command_facts
import language_facts
import library_facts
import pytest
import python_facts
import tensorflow_g.mxnet as mx
from facts import find_broken
from tensorflow_g import Tfg

GIR = library_facts.read_gir()
SUM = "class[@name='NDArray']/method[@name='sum']"
SLOTS = "record[@name='CustomOpClass']"
WORKERS = "class[@name='Engine']/property[@name='workers']"
FAILED = "class[@name='NDArray']/signal[@name='failed']"


def breaks(before, after):
    before, after = set(before), set(after)
    assert before != after, "the change is not seen"
    return find_broken(before, after) != []


def cases(**changes):
    """A change whose name starts with `adds` must pass, and any other must fail."""
    return pytest.mark.parametrize(
        ("change", "is_break"),
        [pytest.param(v, not k.startswith("adds"), id=k) for k, v in changes.items()],
    )


def remove(path):
    return lambda top: top.find(f"{path}/..").remove(top.find(path))


def assign(path, key, value):
    return lambda top: top.find(path).set(key, value)


def drop(path, key):
    return lambda top: top.find(path).attrib.pop(key)


def add_slot(position, n_left):
    def change(top):
        slot = copy.deepcopy(top.find(f"{SLOTS}/field[@name='forward']"))
        slot.set("name", "new")
        padding = top.find(f"{SLOTS}/field[@name='padding']")
        top.find(SLOTS).insert(list(top.find(SLOTS)).index(padding) + position, slot)
        size = int(padding.find("array").get("fixed-size"))
        padding.find("array").set("fixed-size", str(size + n_left))

    return change


def append(path, text):
    return lambda top: top.find(path).append(fromstring(text))


@cases(
    no_function=remove(SUM),
    function_not_exported=assign(SUM, "identifier", "tfg_ndarray_hidden"),
    function_not_introspectable=assign(SUM, "introspectable", "0"),
    other_c_type=assign(f"{SUM}/parameters/parameter[@name='keepdims']/type", "ctype", "gint64"),
    other_argument_name=assign(f"{SUM}/parameters/parameter[@name='keepdims']", "name", "keep"),
    other_ownership=assign(f"{SUM}/return-value", "transfer-ownership", "none"),
    null_result=assign(f"{SUM}/return-value", "nullable", "1"),
    null_refused=drop(f"{SUM}/parameters/parameter[@name='axes']", "nullable"),
    no_length=drop(f"{SUM}/parameters/parameter[@name='axes']/array", "length"),
    no_class=remove("class[@name='LossMetric']"),
    other_parent=assign("class[@name='AdamW']", "parent", "Optimizer"),
    other_type_name=assign("class[@name='Sgd']", "type-name", "TfgSGD"),
    final_class=assign("class[@name='Metric']", "final", "1"),
    abstract_class=assign("class[@name='Batch']", "abstract", "1"),
    no_slot=remove(f"{SLOTS}/field[@name='infer']"),
    moved_slots=add_slot(-1, -1),
    larger_class=add_slot(0, 0),
    no_signal=remove(FAILED),
    other_signal=remove(f"{FAILED}/parameters/parameter"),
    null_in_signal=assign(f"{FAILED}/parameters/parameter", "nullable", "1"),
    no_property=remove(WORKERS),
    other_property_type=assign(f"{WORKERS}/type", "name", "gdouble"),
    read_only_property=drop(WORKERS, "writable"),
    construct_only_property=assign(WORKERS, "construct-only", "1"),
    no_value=remove("enumeration[@name='DType']/member[@name='int8']"),
    other_value=assign("enumeration[@name='DType']/member[@name='int8']", "value", "99"),
    other_nickname=assign("bitfield[@name='Passes']/member[@name='bulk']", "nick", "bulks"),
    other_domain=assign("enumeration[@name='Error']", "error-domain", "other-quark"),
    adds_slot=add_slot(0, -1),
    adds_null=assign("class/method[@name='add']//parameter[@name='other']", "nullable", "1"),
    adds_setting=drop("class[@name='Executor']/property[@name='context']", "construct-only"),
    adds_value=append("enumeration[@name='DType']", '<member name="int4" value="13"/>'),
    adds_property=append("class", '<property name="new"><type name="gint"/></property>'),
)
def test_c_and_introspection(change, is_break, monkeypatch):
    def list_facts(gir):
        return [*library_facts.list_abi(gir), *library_facts.list_gir(gir)]

    monkeypatch.setattr(library_facts, "list_macros", list)
    changed = copy.deepcopy(GIR)
    change(changed.find("namespace"))
    assert breaks(list_facts(GIR), list_facts(changed)) == is_break


def altered(real, **results):
    methods = {name: getattr(real, name) for name in dir(real) if not name.startswith("_")}
    return SimpleNamespace(**methods | {k: lambda v=v: v for k, v in results.items()})


CONVOLUTION = Tfg.OperatorInfo.lookup("convolution")
PARAMETERS = CONVOLUTION.list_parameters()


def with_parameter(name, **results):
    listed = [altered(p, **results) if p.get_name() == name else p for p in PARAMETERS]
    return {"list_parameters": listed}


@cases(
    other_name={"get_name": "conv"},
    no_parameter={"list_parameters": PARAMETERS[:-1]},
    other_order={"list_parameters": PARAMETERS[::-1]},
    required_parameter={
        "list_parameters": [*PARAMETERS, altered(PARAMETERS[0], get_default_value=None)]
    },
    required_input={"get_n_required_inputs": 3},
    input_before_parameters={"get_inputs": ["x", "weight", "bias", "mask"]},
    second_output={"get_outputs": ["output", "more"]},
    no_gradient={"is_differentiable": False},
    other_parameter_name=with_parameter("groups", get_name="n_groups"),
    other_default=with_parameter("groups", get_default_value="2"),
    other_kind=with_parameter("groups", get_kind=Tfg.ParameterKind.FLOAT),
    narrower_range=with_parameter("groups", get_maximum=8.0),
    no_choice=with_parameter("layout", get_choices=["channels_first"]),
    adds_choice=with_parameter("activation", get_choices=["none", "relu", "gelu"]),
    adds_range=with_parameter("groups", get_minimum=0.0),
    adds_optional_input={"get_n_required_inputs": 1},
    adds_parameter={"list_parameters": [*PARAMETERS, altered(PARAMETERS[0], get_name="new")]},
)
def test_operator(change, is_break):
    facts = map(library_facts.list_operator, [CONVOLUTION, altered(CONVOLUTION, **change)])
    assert breaks(*facts) == is_break


@cases(
    other_name=lambda x, axes=0, *, out=None: None,
    other_default=lambda x, axis=1, *, out=None: None,
    other_order=lambda x, out=None, axis=0: None,
    no_default=lambda x, axis, *, out=None: None,
    no_keyword=lambda x, axis=0: None,
    by_name_only=lambda x, *, axis=0, out=None: None,
    by_position_only=lambda x, /, axis=0, *, out=None: None,
    required_keyword=lambda x, axis=0, *, out=None, new: None,
    adds_argument=lambda x, axis=0, new=1, *, out=None: None,
    adds_position=lambda x, axis=0, out=None: None,
    adds_default=lambda x=None, axis=0, *, out=None: None,
)
def test_python_signature(change, is_break):
    functions = lambda x, axis=0, *, out=None: None, change
    assert breaks(*(python_facts.list_signature("f", each) for each in functions)) == is_break


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (Tfg, "ShapeError"),
        (Tfg.NDArray, "__matmul__"),
        (Tfg.NDArray, "cumsum"),
        (Tfg.NDArray, "shape"),
        (type(Tfg.sym), "group"),
        (mx, "AttrScope"),
        (mx.nd, "waitall"),
        (mx.nd.NDArray, "asnumpy"),
        (mx.sym.Symbol, "simple_bind"),
        (mx.mod.Module, "fit"),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_python_name(owner, name, monkeypatch):
    is_dialect = "mxnet" in f"{owner.__name__} {getattr(owner, '__module__', '')}"
    list_facts = python_facts.list_mxnet if is_dialect else python_facts.list_python
    before = set(list_facts())
    monkeypatch.setattr(owner, name, None)
    assert breaks(before, list_facts())


def edited(text, change):
    return re.sub(*change, text, count=1)


@cases(
    no_function=(r"function keep<", "function kept<"),
    no_method=(r"    toTypedArray\(\).*", ""),
    no_overload=(r"    run_async\(.*callback.*", ""),
    no_option=(r"groups\?:.*", ""),
    no_default=(r"size\?: number", "size: number"),
    other_order=(r"(context: Context), (action: Plain<Result>)", r"\2, \1"),
    adds_argument=(r"size\?: number", "size?: number, name?: string"),
    adds_option=(r"groups\?:", "passes?: number; groups?:"),
)
def test_javascript(change, is_break):
    text = language_facts.DECLARATIONS.read_text()
    assert breaks(*map(language_facts.list_declared, [text, edited(text, change)])) == is_break


def test_javascript_that_has_lost_an_idiom(tmp_path, monkeypatch):
    before = set(language_facts.list_javascript())
    for path in (library_facts.SOURCE / "bindings/js").rglob("*.js"):
        copied = tmp_path / path.relative_to(library_facts.SOURCE / "bindings/js")
        copied.parent.mkdir(exist_ok=True)
        text = path.read_text().replace("[Symbol.iterator] =", ".batches =")
        copied.write_text(text.replace("n_epochs: 1,", "n_epochs: 2,"))
    monkeypatch.setenv("GJS_PATH", str(tmp_path))
    assert find_broken(before, set(language_facts.list_javascript())) == [
        "Iterator.Symbol(Symbol.iterator) exists",
        "a parameter called n_epochs defaults to 1",
    ]


@cases(
    other_default=(r"n_epochs#parameter default=1", "n_epochs#parameter default=2"),
    no_member=(r"public int64 length.*", ""),
    adds_default=(r"cpu\.index", "seed.seed#parameter default=0\ncpu.index"),
)
def test_vala(change, is_break):
    texts = language_facts.METADATA.read_text(), language_facts.SYNTAX.read_text()
    after = language_facts.list_vala(*(edited(text, change) for text in texts))
    assert breaks(language_facts.list_vala(), after) == is_break


@cases(
    no_command=(r"(?s).*", ""),
    other_option=("--runs", "--count"),
    other_letter=("-n,", "-r,"),
    no_value=("=COUNT", ""),
    needs_value=("--json", "--json=STYLE"),
    adds_letter=("--json", "-j, --json"),
    adds_option=("  --json", "  --quiet\n  --json"),
)
def test_options_of_the_command(change, is_break):
    usage = command_facts.run("bench", "--help")
    facts = (command_facts.list_options("bench", text) for text in (usage, edited(usage, change)))
    assert breaks(*facts) == is_break


@cases(
    no_member={"arrays": [{}]},
    other_type={"arrays": [{"shape": "(2,)"}]},
    adds_member={"arrays": [{"shape": [2.0], "size": 2}]},
)
def test_json_of_the_command(change, is_break):
    results = {"arrays": [{"shape": [2]}]}, change
    assert breaks(*(command_facts.list_members("", each) for each in results)) == is_break
