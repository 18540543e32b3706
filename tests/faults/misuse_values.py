"""The arguments with which test_misuse.py calls every function.

Each is an expression that Python and JavaScript read alike; misuse.py and misuse.js define the
helpers. The first value of a list is a sound one, so that a call gets past its other checks.
"""

F32, I64 = "Tfg.DType.FLOAT32", "Tfg.DType.INT64"


def array(shape, dtype=F32):
    return f"Tfg.NDArray.new({shape}, {dtype}, null)"


def ones(shape, dtype=F32):
    return f"Tfg.ones({shape}, {dtype}, null)"


def then(target, *steps):
    """The target, after calls of its methods, each written as "NAME", ARGUMENT…"""
    for step in steps:
        target = f"then({target}, {step})"
    return target


MATRIX = ones([2, 2])
PICTURE = ones([1, 3, 2, 2])
INDICES = f"Tfg.NDArray.new_from_values([0, 1], [2], {I64}, null)"
RELEASED = then(MATRIX, '"release"')
FAILED = f"{MATRIX}.take(Tfg.NDArray.new_from_values([0, 9], [2], {I64}, null), 0)"
CSR = f"{MATRIX}.to_storage(Tfg.StorageType.CSR)"
WEIGHT = then(MATRIX, '"attach_grad", Tfg.GradRequest.WRITE')
MILLION_ROWS = array([2**20, 2**20], I64)
ARRAYS = [
    MATRIX,
    INDICES,
    ones([2]),
    ones([]),
    ones([0]),
    ones([2, 0]),
    ones([1] * 8),
    ones([2, 2], "Tfg.DType.BOOL"),
    PICTURE,
    ones([2, 2], "Tfg.DType.FLOAT16"),
    array([2**40]),
    MILLION_ROWS,
    array([0, 2**50]),
    RELEASED,
    FAILED,
    CSR,
    f"{MATRIX}.to_storage(Tfg.StorageType.ROW_SPARSE)",
    f"Tfg.NDArray.new_sparse(Tfg.StorageType.ROW_SPARSE, [{2**28}, {2**28}], {F32}, null)",
    f"{MATRIX}.copy_to_context(Tfg.cpu(1), 0)",
    WEIGHT,
    f"recorded({WEIGHT})",
]

X = 'Tfg.Symbol.new_variable("x")'
# Always the same object, since types belong to their symbol.
NET = f'first("net", Tfg.Symbol.new_operator("fully_connected", [{X}], ["units=2"], "fc"))'
RELU = f'Tfg.Symbol.new_operator("relu", [{X}], null, "relu")'
TYPES = then(f"Tfg.SymbolTypes.new({NET})", '"set_shape", "x", [2, 2]')
EXECUTOR = f"Tfg.Executor.new({NET}, null)"
BOUND = then(EXECUTOR, '"request_grad", "x", Tfg.GradRequest.WRITE, null', f'"bind", {TYPES}')
BUNDLE = then("Tfg.Bundle.new()", f'"add", "fc_weight", {MATRIX}', f'"add", "fc_bias", {ones([2])}')
BATCH = then("Tfg.Batch.new()", f'"add_array", {MATRIX}')
ITERATOR = f"Tfg.ArrayIterator.new([{MATRIX}], 2)"
SEEDED = f'with_property({ITERATOR}, "seed", 0)'
SGD = "Tfg.Sgd.new(0.1, 0.9)"
MODULE = then(f'Tfg.Module.new({NET}, ["x"], null, null)', f'"set_optimizer", {SGD}, null')
TRAINED = then(MODULE, f'"fit", {ITERATOR}, null, 1, null')
MODEL = f"Tfg.Model.new({NET}, {BUNDLE}, null)"
STORE = then('Tfg.KVStore.new("local")', f'"init_key", "x", {MATRIX}')
MAPPING = f"{MATRIX}.map(Tfg.Access.READ)"
TYPED_CALL = then(
    "make(Copy).new_infer_call()", '"set_output_shape", 0, [2]', f'"set_output_dtype", 0, {F32}'
)
# An inference, too, belongs to its operator.
COPY = 'first("copy", make(Copy))'
SCORED = then(TRAINED, '"add_metric", Tfg.LossMetric.new(), "fc_output", null')
ENCODER = 'Tfg.Model.load(file("encoder.onnx"), null, null, null)'
SIZED = 'with_property(make(Tfg.PictureConverter, "width", 2), "height", 2)'
FOLDER = f'Tfg.FolderIterator.load(file("photos"), {SIZED}, 1, null, null)'
SCHEDULE = "Tfg.Schedule.new_cosine(10, 0)"

FILES = [
    "x.npz",
    "x.csv",
    "x.svm",
    "x.idx",
    "x.onnx",
    "x-symbol.json",
    "vocab.txt",
    "x.png",
    "empty",
    "missing/x",
    ".",
]
INTEGERS = [1, 0, 2, -1, 1000, 2**31 - 1, -(2**31), 2**32 - 1, 2**40, 2**63 - 1024, -(2**63)]

BY_TYPE = {
    "gboolean": ["false", "true"],
    **dict.fromkeys(["gint", "gint64", "guint64", "gsize", "gchar"], INTEGERS),
    "guint": [0, *INTEGERS],
    "gdouble": [1, 0, 0.5, -1, 1e308, 1e-320, "inf", "-inf", "nan"],
    "utf8": [
        '"x"',
        '""',
        '"fc_weight"',
        '"="',
        '"0"',
        '"?"',
        f'"{2**63}:{-(2**63)}:{2**64}"',
        '"%s%n\\"\\\\\\n<é>"',
        "repeat(100000)",
    ],
    "filename": ['"written"', '""', '"missing/x"', '"."', "repeat(100000)"],
    "gpointer": ["null"],
    "GLib.Bytes": [
        'contents("x.npz")',
        'contents("x.onnx")',
        'contents("x.png")',
        'contents("sixteen")',
        'contents("empty")',
    ],
    "GdkPixbuf.Pixbuf": [f"Tfg.PictureConverter.new().to_pixbuf({PICTURE})"],
    "GLib.Error": ["an_error()"],
    "GObject.Object": [
        MATRIX,
        RELEASED,
        TRAINED,
        SGD,
        ITERATOR,
        "Tfg.cpu(0)",
        X,
        "make(Tfg.Module)",
    ],
    "Gio.AsyncResult": ["foreign_result()", "unfinished_result()"],
    "Gio.Cancellable": ["null", "cancelled()"],
    "Gio.File": [f'file("{name}")' for name in [*FILES, "x" * 5000]],
    "Batch": [
        BATCH,
        then(BATCH, '"set_padding", 1000'),
        then("Tfg.Batch.new()", f'"add_array", {FAILED}'),
    ],
    "Bundle": [
        BUNDLE,
        then(BUNDLE, f'"add", "x", {FAILED}'),
        then("Tfg.Bundle.new()", f'"add", null, {CSR}'),
    ],
    "CachedOp": [f"Tfg.CachedOp.new({RELU}, null)"],
    "Call": ["pending_call(false)", "pending_call(true)", then("pending_call(false)", '"done"')],
    "Checkpoint": [
        then("Tfg.Checkpoint.new()", f'"add", "x", {part}') for part in [MATRIX, TRAINED, FAILED]
    ],
    "Completion": ["pending_completion()", then("pending_completion()", '"done"')],
    "Context": ["Tfg.cpu(0)", "Tfg.cpu(1)"],
    "CustomOp": ["make(Copy)", then("make(Copy)", '"set_output_names", []')],
    "Engine": ["Tfg.Engine.get_default()"],
    "Executor": [EXECUTOR, BOUND, then(BOUND, '"forward", true')],
    "FolderIterator": [FOLDER],
    "Scaling": [f"Tfg.Scaling.new({MATRIX}, {MATRIX})"],
    "InferCall": [
        then(
            "make(Copy).new_infer_call()",
            '"set_input_shape", 0, [2]',
            f'"set_input_dtype", 0, {F32}',
        ),
        "make(Copy).new_infer_call()",
    ],
    "Initializer": ["Tfg.Initializer.new_xavier(Tfg.Distribution.NORMAL, 1)"],
    "Iterator": [
        ITERATOR,
        f"Tfg.ArrayIterator.new([{FAILED}], 1)",
        f"Tfg.PrefetchIterator.new({ITERATOR}, 1)",
        FOLDER,
        *(f"make(Tfg.{kind}Iterator)" for kind in ["Array", "Prefetch", "Shard"]),
    ],
    "KVStore": [STORE, then(STORE, f'"set_optimizer", {SGD}'), 'Tfg.KVStore.new("dist_async")'],
    "Mapping": [MAPPING, then(MAPPING, '"unmap"')],
    "Metric": [f"Tfg.{kind}Metric.new()" for kind in ["Loss", "Accuracy", "Mse"]],
    "Model": [MODEL],
    "Module": [
        MODULE,
        TRAINED,
        then(TRAINED, f'"forward", {BATCH}, true'),
        then(TRAINED, f'"forward", {BATCH}, true', '"backward", null'),
        then(MODULE, f'"fit_async", {ITERATOR}, null, 1, null, finish("Module.fit_finish")'),
    ],
    "NDArray": ARRAYS,
    "OperatorInfo": ['Tfg.OperatorInfo.lookup("sum")'],
    "Optimizer": [SGD, then("Tfg.Adam.new(0.1)", f'"add_weight", {MATRIX}')],
    "ParameterInfo": ['Tfg.OperatorInfo.lookup("sum").list_parameters()[0]'],
    "PictureConverter": ["Tfg.PictureConverter.new()"],
    "Port": [f"{MODEL}.get_inputs()[0]"],
    "Profiler": ["Tfg.Profiler.get_default()"],
    "Schedule": [SCHEDULE, "Tfg.Schedule.new_periodic(1, 0.5, 0)"],
    "ShardIterator": [f"Tfg.ShardIterator.new({SEEDED}, 0, 2)"],
    "Symbol": [NET, X, f"Tfg.Symbol.new_group([{X}, {RELU}])"],
    "SymbolTypes": [then(TYPES, '"infer"'), TYPES, f"Tfg.SymbolTypes.new({X})"],
    "Table": [then("Tfg.Table.new()", '"load_csv", file("x.csv"), null')],
    "Task": ['Tfg.Task.new("x", succeed)'],
    "Tokenizer": ['Tfg.Tokenizer.load(file("vocab.txt"), null)'],
    "Variable": ["Tfg.Variable.new()", then("Tfg.Variable.new()", '"delete", null')],
}

# For the functions that write a file.
TARGETS = [
    f'file("{name}")' for name in ["new.npz", "new.png", "new", "missing/x", ".", "x" * 5000]
]

CALLBACKS = ["succeed", "refuse", "explode"]

# Lists, by the type of their items. Those of objects are made from BY_TYPE.
LISTS = {
    "gint64": [
        [2, 2],
        [],
        [0],
        [1, 0],
        [-1],
        [-1, -1],
        [2**62, 2**62],
        [2**40],
        [1] * 9,
        [-(2**63)],
    ],
    "gdouble": ["[1, 2, 3, 4]", "[1]", "[]", "[0, 0]", "[nan]", "[inf, -1]"],
    "utf8": ['["x"]', "[]", '[""]', '["x", "x"]', '["x=1"]', '["=", "%s"]', "[repeat(100000)]"],
}

# For functions whose arguments have no types: those that fill a whole call, and then all.
UNIFORM = [MATRIX, RELEASED, ones([0]), array([2**40]), "null", "succeed"]
ANYTHING = [
    # Where Python expects a sequence, it would list these million rows in earnest.
    *(value for value in ARRAYS if value != MILLION_ROWS),
    *map(str, [*INTEGERS, *LISTS["gint64"], *BY_TYPE["gdouble"]]),
    *BY_TYPE["utf8"],
    *["null", "true", "{}", "[null]", "[[1], [1, 2]]", '{"x": 1}', "succeed", "explode"],
    *[f"[{MATRIX}]", f"[{RELEASED}]", f"many({MATRIX})", F32, "Tfg.cpu(1)", X, BUNDLE, ITERATOR],
]

# Sound values that one kind of parameter needs, by its name or by FUNCTION:NAME.
SOUND = {
    "operator_name": ['"relu"'],
    "invoke:name": ['"relu"'],
    "invoke_full:name": ['"relu"'],
    "mxnet_invoke:name": ['"relu"'],
    "mxnet_describe_operator:name": ['"relu"'],
    "OperatorInfo.lookup:name": ['"relu"'],
    "dtype_parse:name": ['"int8"'],
    "storage_type_parse:name": ['"csr"'],
    "Symbol.find_output:name": ['"fc_output"'],
    "Symbol.new_from_json:json": [f"{NET}.to_json()"],
    "kind": ['"local"'],
    "indices": [INDICES],
    "indptr": [f"Tfg.NDArray.new_from_values([0, 1, 2], [3], {I64}, null)"],
    "rows": [INDICES],
    "NDArray.new_csr_from_coordinates:columns": [INDICES],
    "Call.get_input_grad:self": ["pending_call(true)"],
    "Call.get_output_grad:self": ["pending_call(true)"],
    "Call.get_saved:self": [then("pending_call(false)", f'"save", "x", {MATRIX}')],
    "Checkpoint.restore:state": [
        then("Tfg.Checkpoint.new()", f'"add", "x", {MATRIX}') + ".capture()"
    ],
    "DType.parse:name": ['"int8"'],
    "StorageType.parse:name": ['"csr"'],
    "operator_info_lookup:name": ['"relu"'],
    "Executor.bind:types": [TYPES],
    "Executor.forward:self": [BOUND],
    "Model.load:file": ['file("x.onnx")'],
    "Module.get_executor:self": [TRAINED],
    "Table.load_csv:file": ['file("x.csv")'],
    "Table.load:file": ['file("x.csv")'],
    "Model.load_bytes:bytes": ['contents("x.onnx")'],
    "NDArray.new_from_bytes:bytes": ['contents("sixteen")'],
    "NDArray.new_from_bytes:shape": [[2, 2]],
    "NDArray.new_from_bytes:dtype": [F32],
    "Executor.backward:self": [then(BOUND, '"forward", true')],
    "Executor.reshape:self": [BOUND],
    "ShardIterator.new:source": [SEEDED],
    "Module.score:self": [SCORED],
    "Module.score_async:self": [SCORED],
    "Checkpoint.load:file": ['file("x.checkpoint")'],
    "CustomOp.complete_types:self": [COPY],
    "CustomOp.complete_types:call": [
        then(f"{COPY}.new_infer_call()", *steps)
        for steps in [
            ['"set_input_shape", 0, [2]'],
            ['"set_input_shape", 0, [2]', '"set_output_shape", 0, [3]'],
            [f'"set_input_shape", 0, [{2**40}]'],
            [],
        ]
    ],
    "CustomOp.create:name": ['"misuse.copy"'],
    "PictureConverter.new_for_model:model": [
        'Tfg.Model.load(file("pictures-symbol.json"), null, null, null)'
    ],
    "Tokenizer:model": [ENCODER],
    "Module.get_input_grads:self": [then(MODULE, f'"bind", {TYPES}, Tfg.BindFlags.INPUT_GRADS')],
    "InferCall.get_output_dtype:self": [TYPED_CALL],
    "InferCall.get_output_shape:self": [TYPED_CALL],
    "PictureConverter:array": [PICTURE],
    "PictureConverter:bytes": ['contents("x.png")'],
    "PictureConverter.load:file": ['file("x.png")'],
    "PictureConverter.save:file": ['file("new.png")'],
    "stride": [4],
    "Module.export:self": [TRAINED],
    "symbol_file": ['file("new.json")'],
    "Model.save:file": ['file("new.json")'],
    "with_recording:func": [f"giving({MATRIX})"],
    "FolderIterator:folder": ['file("photos")'],
    "FolderIterator:converter": [SIZED],
    "n_ranks": [2],
    "replica": [0],
    "data": [ones([2])],
    "heads": [f"[recorded({WEIGHT})]"],
    "steps": [[1, 2]],
    "shares": ["[1]"],
    "NDArray.new_row_sparse:data": [MATRIX],
    "KVStore.row_sparse_pull:rows": [f"[{INDICES}]"],
}

# Parameters whose large values ask for a long job in earnest.
SMALL = {"n_epochs"}

# Where the overrides of both languages take the arguments in another order.
REORDERED = {
    "CustomOp.register": [0, 2, 1],
    "Model.run_async": [0, 1, 3, 4],
}
