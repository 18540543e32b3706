"""Our side of the sparse rows. The argument "small" or "dense" makes it its own peer."""

import sys

import numpy as np
from contender import Request, serve
from sparse_inputs import LEARNING_RATE, draw_batches, draw_matrix
from tensorflow_g import Tfg

VARIANT = sys.argv[1] if len(sys.argv) > 1 else ""
ENGINE = Tfg.Engine.get_default()


def factorize(request: Request) -> None:
    names = "users", "items"
    tables = [Tfg.array(request.read(name, (request[name], request["factors"]))) for name in names]
    columns = [
        *draw_batches(request, *map(len, tables)),
        request.read("ratings", (-1, request["batch"])),
    ]
    batches = [[Tfg.array(part) for part in batch] for batch in zip(*columns, strict=True)]
    optimizer = Tfg.Sgd(learning_rate=LEARNING_RATE)
    for table in tables:
        table.attach_grad(storage_type="row_sparse")
        optimizer.add_weight(table)

    def steps() -> None:
        for users, items, ratings in batches:
            with Tfg.record():
                left = Tfg.embedding(users, tables[0], sparse_gradient=True)
                right = Tfg.embedding(items, tables[1], sparse_gradient=True)
                loss = Tfg.squared_error((left * right).sum(axis=1), ratings)
            loss.backward()
            optimizer.step()
        ENGINE.wait_all()

    request.time(steps)
    if request.is_check:
        request.write("change", tables[1].numpy() - request.read("items", tables[1].shape))


def update(request: Request) -> None:
    n_rows, width = request["rows"] // (10 if VARIANT == "small" else 1), request["factors"]
    table = Tfg.ones((n_rows, width))
    ones = np.ones((request["batch"], width), np.float32)
    gradients = [
        Tfg.row_sparse_array((ones, rows), table.shape) for rows in draw_batches(request, n_rows)[0]
    ]
    optimizer = getattr(Tfg, request.texts["optimizer"])()

    def steps() -> None:
        for gradient in gradients:
            optimizer.update("table", table, gradient)
        ENGINE.wait_all()

    optimizer.update("table", table, gradients[0])
    request.write("row", table[gradients[0].indices[0].item()])
    steps()
    request.time(steps)


def product(request: Request) -> None:
    matrix = Tfg.csr_array(draw_matrix(request), (request["rows"], request["columns"]))
    dense = Tfg.array(request.read("dense", (request["columns"], request["width"])))
    request.time(lambda: (matrix @ dense).wait())
    request.write("product", matrix @ dense)


def push_and_pull(request: Request) -> None:
    storage_type = "dense" if VARIANT == "dense" else "row_sparse"
    values = request.read("table", (request["rows"], request["factors"]))
    contexts = [Tfg.cpu(i) for i in range(request["replicas"])]
    pushed, pulled = (
        [Tfg.array(values, None, context).to_storage(storage_type) for context in contexts]
        for _ in range(2)
    )
    rows = Tfg.array(np.random.RandomState(0).permutation(len(values)))
    store = Tfg.KVStore.new("local")
    store.init_key("table", pushed[0])

    def step() -> None:
        store.push("table", pushed)
        if VARIANT == "dense":
            store.pull("table", pulled)
        else:
            store.row_sparse_pull("table", pulled, rows)
        ENGINE.wait_all()

    step()
    request.time(step)
    request.write("pulled", pulled[-1])


serve(factorize=factorize, update=update, product=product, push_and_pull=push_and_pull)
