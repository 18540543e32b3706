// Operators written in Vala.

delegate void Pass (Tfg.Call call) throws Error;
delegate Tfg.NDArray Layer (Tfg.NDArray data, Tfg.NDArray weight) throws Error;

class Lambda : Tfg.CustomOp {
    Pass on_forward;
    public Pass on_backward;

    public Lambda (owned Pass on_forward) {
        this.on_forward = (owned) on_forward;
    }

    public override bool forward (Tfg.Call call) throws Error {
        on_forward (call);
        return true;
    }

    public override bool backward (Tfg.Call call) throws Error {
        on_backward (call);
        return true;
    }
}

// tanh (data @ weight)
class Dense : Tfg.CustomOp {
    construct {
        argument_names = { "data", "weight" };
    }

    public override bool infer (Tfg.InferCall call) throws Error {
        var shape = call.get_input_shape (0);

        call.set_input_shape (1, { shape[1], 4 });
        return call.set_output_shape (0, { shape[0], 4 });
    }

    public override bool forward (Tfg.Call call) throws Error {
        var sums = call.get_input (0).matmul (call.get_input (1));
        var values = sums.to_values ();

        for (int i = 0; i < values.length; i++)
            values[i] = Math.tanh (values[i]);
        return call.assign (0, new Tfg.NDArray.from_values (values, sums.get_shape (), sums.dtype));
    }

    public override bool backward (Tfg.Call call) throws Error {
        var y = call.get_output (0);
        var head = y.multiply (y).negative ().add_scalar (1).multiply (call.get_output_grad (0));

        call.assign (0, head.matmul (call.get_input (1).transpose ()));
        return call.assign (1, call.get_input (0).transpose ().matmul (head));
    }
}

// Doubles its input once two calls have started, all on the main context.
class Yielding : Tfg.CustomOp {
    SourceFunc? waiting;

    construct {
        affinity = MAIN_CONTEXT;
    }

    async void meet (Tfg.Call call) throws Error {
        assert_true (MainContext.default ().is_owner ());
        if (waiting == null) {
            waiting = meet.callback;
            yield;
        } else {
            Idle.add ((owned) waiting);
        }

        var doubled = call.get_input (0).multiply_scalar (2);
        yield doubled.wait_async ();
        if (doubled.to_value () < 0)
            throw new IOError.INVALID_DATA ("negative");
        call.assign (0, doubled);
    }

    void finish (Tfg.Call call, AsyncResult result) throws Error {
        try {
            meet.end (result);
            call.done ();
        } catch (Error cause) {
            call.fail (cause);
        }
    }

    public override bool forward (Tfg.Call call) throws Error {
        call.defer ();
        meet.begin (call, (source, result) => {
            succeed (() => finish (call, result));
        });
        return true;
    }
}

class Empty : Tfg.CustomOp {
}

class Backless : Tfg.CustomOp {
    public override bool forward (Tfg.Call call) throws Error {
        return true;
    }
}

Tfg.NDArray leaf (double value) throws Error {
    var x = array ({ value });

    x.attach_grad ();
    return x;
}

Tfg.NDArray record (Tfg.CustomOp op, Tfg.NDArray x) throws Error {
    Tfg.set_recording (true);
    try {
        return op.apply ({ x });
    } finally {
        Tfg.set_recording (false);
    }
}

void assert_value (Tfg.NDArray array, double expected) throws Error {
    var value = array.to_value ();

    assert_cmpfloat (value, EQ, expected);
}

delegate bool Condition ();

void iterate_until (Condition condition) {
    var alarm = Timeout.add_seconds (30, () => { error ("nothing happened"); });

    while (!condition ())
        MainContext.default ().iteration (true);
    Source.remove (alarm);
}

double[] train (Layer layer) throws Error {
    Tfg.seed (1);
    var x = Tfg.random_normal ({ 8, 3 }, 0, 0.5, FLOAT64);
    var target = Tfg.random_normal ({ 8, 4 }, 0, 0.5, FLOAT64);
    Tfg.NDArray[] weights = {
        Tfg.random_normal ({ 3, 4 }, 0, 0.5, FLOAT64),
        Tfg.random_normal ({ 4, 4 }, 0, 0.5, FLOAT64),
    };
    var optimizer = new Tfg.Sgd (0.2, 0.9);
    double[] losses = {};

    foreach (var weight in weights) {
        weight.attach_grad ();
        optimizer.add_weight (weight);
    }
    for (int step = 0; step < 20; step++) {
        Tfg.set_recording (true);
        var y = layer (layer (x, weights[0]), weights[1]);
        var loss = y.subtract (target).power_scalar (2).mean ();
        Tfg.set_recording (false);
        loss.backward ();
        optimizer.step ();
        losses += loss.to_value ();
    }

    assert_cmpfloat (losses[19], LT, 0.7 * losses[0]);
    return Tfg.concatenate (weights).to_values ();
}

void test_network_trains_alike () throws Error {
    var dense = new Dense ();
    var expected = train ((data, weight) => data.matmul (weight).tanh ());
    var weights = train ((data, weight) => dense.apply ({ data, weight }));

    assert_cmpint (weights.length, EQ, 28);
    for (int i = 0; i < weights.length; i++)
        assert_cmpfloat ((weights[i] - expected[i]).abs (), LT, 1e-12);
}

void test_inference () throws Error {
    var dense = new Dense ();
    var call = dense.new_infer_call ();

    call.set_input_shape (0, { 5, 3 });
    call.set_input_dtype (0, FLOAT64);
    dense.complete_types (call);
    var weight = call.get_input_shape (1);
    assert_true (weight.length == 2 && weight[0] == 3 && weight[1] == 4);
    assert_fails (new Tfg.Error.SHAPE ("(3, 4)"),
                  () => dense.apply ({ Tfg.ones ({ 5, 3 }), Tfg.ones ({ 2, 4 }) }));
}

void test_outputs_and_auxiliary_state () throws Error {
    var total = array ({ 10 });
    var op = new Lambda ((call) => {
        var state = call.get_auxiliary_state (0);

        call.assign (0, state);
        call.assign_scalar (1, 7);
        state.add (call.get_input (0)).copy_into (state);
    }) { output_names = { "before", "seven" }, auxiliary_names = { "total" } };

    op.apply_all ({ array ({ 1 }), total });
    var outputs = op.apply_all ({ array ({ 2 }), total });
    assert_value (outputs[0], 11);
    assert_value (outputs[1], 7);
    assert_value (total, 13);

    op.apply_into ({ array ({ 0 }), total }, outputs.data, { ADD, NULL });
    assert_value (outputs[0], 24);
}

void test_saved_state () throws Error {
    var op = new Lambda ((call) => call.save ("slope", call.get_input (0).add_scalar (1)));
    var first = leaf (2);
    var second = leaf (5);

    op.backward_needs = { "output" };
    op.on_backward = (call) => call.assign (0, (Tfg.NDArray) call.get_saved ("slope"));
    Tfg.backward ({ record (op, first), record (op, second) });
    assert_value (first.get_grad (), 3);
    assert_value (second.get_grad (), 6);
}

void test_registration () throws Error {
    var x = array ({ 2 });

    Tfg.CustomOp.register ("test.scale", "Scales.", (parameters) => {
        double factor;

        if (!double.try_parse (parameters["factor"] ?? "1", out factor))
            throw new Tfg.Error.INVALID_ARGUMENT ("%s is no factor", parameters["factor"]);
        return new Lambda ((call) => call.assign (0, call.get_input (0).multiply_scalar (factor)));
    });
    assert_true (Tfg.OperatorInfo.lookup ("test.scale").is_custom ());
    assert_value (Tfg.invoke ("test.scale", { x }, { "factor=2.5" }), 5);
    assert_value (Tfg.invoke ("test.scale", { x }), 2);
    assert_fails (new Tfg.Error.INVALID_ARGUMENT ("big is no factor"),
                  () => Tfg.invoke ("test.scale", { x }, { "factor=big" }));

    Tfg.CustomOp.unregister ("test.scale");
    assert_fails (new Tfg.Error.NOT_FOUND ("test.scale"), () => Tfg.invoke ("test.scale", { x }));
}

void test_calls_overlap_on_the_pool () throws Error {
    AsyncQueue<string>[] inboxes = { new AsyncQueue<string> (), new AsyncQueue<string> () };
    var op = new Lambda ((call) => {
        int own = call.get_input (0).context.get_index ();

        inboxes[1 - own].push ("here");
        assert_nonnull (inboxes[own].timeout_pop (30 * TimeSpan.SECOND));
        call.assign_scalar (0, own + 10);
    });
    var first = op.apply ({ Tfg.ones ({ 1 }, FLOAT32, Tfg.cpu (0)) });
    var second = op.apply ({ Tfg.ones ({ 1 }, FLOAT32, Tfg.cpu (1)) });

    assert_value (first, 10);
    assert_value (second, 11);
}

void test_yielding_calls_overlap () throws Error {
    var op = new Yielding ();
    var good = op.apply ({ array ({ 3 }) });
    var bad = op.apply ({ array ({ -3 }) });
    int n_signals = 0;

    good.ready.connect (() => n_signals++);
    bad.failed.connect (() => n_signals++);
    iterate_until (() => n_signals == 2);
    assert_value (good, 6);
    assert_fails (new IOError.INVALID_DATA ("negative"), () => bad.wait ());
}

void test_error_reaches_the_wait_and_the_signals () throws Error {
    var op = new Lambda ((call) => { throw new IOError.BUSY ("thrown"); });
    var y = op.apply ({ array ({ 1 }) });
    Error[] errors = {};

    op.failed.connect ((cause) => { errors += cause; });
    y.failed.connect ((cause) => { errors += cause; });
    assert_fails (new IOError.BUSY ("thrown"), () => y.exp ().wait ());
    iterate_until (() => errors.length == 2);
    foreach (var cause in errors)
        assert_true (cause is IOError.BUSY && "thrown" in cause.message);
}

void test_deferred_call_from_start_to_end () throws Error {
    Tfg.Call? deferred = null;
    var op = new Lambda ((call) => {
        call.defer ();
        deferred = call;
    }) { affinity = MAIN_CONTEXT };
    var y = op.apply ({ array ({ 4 }) });

    try {
        y.wait ();
        assert_not_reached ();
    } catch (Tfg.Error.WOULD_DEADLOCK cause) {
        assert_nonnull (deferred);
    }

    var kept = deferred.get_input (0);
    deferred.assign (0, kept);
    deferred.done ();
    y.wait ();
    assert_fails (new Tfg.Error.RELEASED ("already"), () => deferred.done ());
    assert_fails (new Tfg.Error.RELEASED ("already"), () => deferred.fail (new IOError.BUSY ("late")));
    assert_fails (new Tfg.Error.RELEASED (""), () => deferred.get_input (0));
    assert_value (kept.add (y), 8);
}

void test_missing_vfuncs () throws Error {
    var x = leaf (1);

    assert_fails (new Tfg.Error.NOT_SUPPORTED ("Empty"), () => new Empty ().apply ({ x }).wait ());
    assert_fails (new Tfg.Error.GRADIENT ("Backless"), () => {
        record (new Backless (), x).backward ();
        x.get_grad ().wait ();
    });
}

int main (string[] arguments) {
    Test.init (ref arguments);
    add_test ("network-trains-alike", test_network_trains_alike);
    add_test ("inference", test_inference);
    add_test ("outputs-and-auxiliary-state", test_outputs_and_auxiliary_state);
    add_test ("saved-state", test_saved_state);
    add_test ("registration", test_registration);
    add_test ("calls-overlap-on-the-pool", test_calls_overlap_on_the_pool);
    add_test ("yielding-calls-overlap", test_yielding_calls_overlap);
    add_test ("error-reaches-the-wait-and-the-signals", test_error_reaches_the_wait_and_the_signals);
    add_test ("deferred-call-from-start-to-end", test_deferred_call_from_start_to_end);
    add_test ("missing-vfuncs", test_missing_vfuncs);
    return Test.run ();
}
