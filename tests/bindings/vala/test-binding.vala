// The library through its vapi: signals, async calls, tasks and errors.

Tfg.NDArray failing_array () throws Error {
    return array ({ 1 }).take (array ({ 7 }, INT64), 0);
}

void test_dropped_result_is_ready () throws Error {
    var loop = new MainLoop ();
    double value = 0;

    array ({ 1 }).add (array ({ 2 })).ready.connect ((sum) => {
        succeed (() => { value = sum.to_value (); });
        loop.quit ();
    });
    Tfg.Engine.get_default ().wait_all ();
    assert_true (value == 0);
    loop.run ();
    assert_true (value == 3);
}

void test_failure_is_signalled () throws Error {
    var loop = new MainLoop ();

    failing_array ().failed.connect ((cause) => {
        assert_true (cause is Tfg.Error.INDEX);
        loop.quit ();
    });
    loop.run ();
    assert_fails (new Tfg.Error.INDEX ("7"), () => Tfg.Engine.get_default ().wait_all ());
}

async void wait_in_every_way () throws Error {
    var x = Tfg.ones ({ 300, 300 }, FLOAT32, null);
    var total = Tfg.invoke ("matmul", { x, x }, null).sum (null, false);

    yield Tfg.Engine.get_default ().wait_for_room_async (null);
    yield total.wait_async (null);
    yield total.get_context ().wait_async (null);
    yield new Tfg.Variable ().wait_async (null);
    yield Tfg.Engine.get_default ().wait_all_async (null);
    assert_true (total.to_value () == 300 * 300 * 300);

    yield failing_array ().wait_async (null);
}

void test_async_waits () throws Error {
    var loop = new MainLoop ();

    wait_in_every_way.begin ((source, result) => {
        assert_fails (new Tfg.Error.INDEX ("7"), () => wait_in_every_way.end (result));
        loop.quit ();
    });
    loop.run ();
}

void push_meeting (Tfg.Variable variable, AsyncQueue<string> own, AsyncQueue<string> other)
throws Error {
    Tfg.Engine.get_default ().push_func ("meet", { variable }, {}, (completion) => {
        other.push ("here");
        return own.timeout_pop (30 * TimeSpan.SECOND) != null;
    });
}

void test_readers_overlap () throws Error {
    var variable = new Tfg.Variable ();
    var first = new AsyncQueue<string> ();
    var second = new AsyncQueue<string> ();

    push_meeting (variable, first, second);
    push_meeting (variable, second, first);
    Tfg.Engine.get_default ().wait_all ();
}

void test_deferred_task_holds_up_the_next () throws Error {
    var variable = new Tfg.Variable ();
    var loop = new MainLoop ();
    var order = new StringBuilder ();
    var task = new Tfg.Task ("deferred", (completion) => {
        Idle.add (() => {
            order.append ("first ");
            succeed (() => completion.done ());
            loop.quit ();
            return Source.REMOVE;
        });
        return completion.defer ();
    });

    task.set_affinity (MAIN_CONTEXT);
    task.add_variable (variable, UPDATE);
    Tfg.Engine.get_default ().push (task);
    Tfg.Engine.get_default ().push_func ("next", {}, { variable }, (completion) => {
        order.append ("second");
        return true;
    });
    loop.run ();
    variable.wait ();
    assert_cmpstr (order.str, EQ, "first second");
}

void test_thrown_error_fails_the_task () throws Error {
    var variable = new Tfg.Variable ();

    Tfg.Engine.get_default ().push_func ("throw", {}, { variable }, (completion) => {
        throw new IOError.BUSY ("thrown");
    });
    assert_fails (new IOError.BUSY ("thrown"), () => variable.wait ());
}

void test_mistakes () throws Error {
    var x = array ({ 1, 2, 3 });

    assert_fails (new Tfg.Error.SHAPE ("(3,)"), () => x.add (array ({ 1, 2 })));
    assert_fails (new Tfg.Error.DTYPE ("float32"), () => Tfg.invoke ("invert", { x }, null));
    assert_fails (new Tfg.Error.INDEX ("axis 2"), () => x.sum ({ 2 }, false));
    assert_fails (new Tfg.Error.INDEX ("5"), () => x.at (5));
    assert_fails (new Tfg.Error.INVALID_ARGUMENT ("sideways"),
                  () => Tfg.invoke ("pad", { x }, { "mode=sideways" }));
    assert_fails (new Tfg.Error.OUT_OF_MEMORY (""),
                  () => Tfg.ones ({ (int64) 1 << 50 }, FLOAT32, null).wait ());
}

void test_damaged_idx_file () throws Error {
    FileIOStream stream;
    var file = File.new_tmp ("damaged-XXXXXX.idx", out stream);

    stream.output_stream.write_all ({ 0, 0, 8, 1, 0, 0, 0, 5, 1, 2 }, null);
    stream.close ();
    assert_fails (new Tfg.Error.FORMAT ("damaged-"), () => Tfg.load_idx (file, null, null));
    file.delete ();
}

void test_registry () throws Error {
    var info = Tfg.OperatorInfo.lookup ("clip");

    assert_cmpstr (info.get_inputs ()[0], EQ, "x");
    assert_cmpstr (info.list_parameters ()[1].get_name (), EQ, "max");
}

void test_bulk_scope () throws Error {
    var x = Tfg.ones ({ 1 }, Tfg.DType.FLOAT32, null);

    Tfg.with_bulk (10, () => {
        assert_true (Tfg.get_bulk_size () == 10);
        x = x.add (x).multiply_scalar (3);
        return true;
    });
    assert_true (Tfg.get_bulk_size () == 0 && x.to_value () == 6);
}

int main (string[] arguments) {
    Test.init (ref arguments);
    add_test ("dropped-result-is-ready", test_dropped_result_is_ready);
    add_test ("failure-is-signalled", test_failure_is_signalled);
    add_test ("async-waits", test_async_waits);
    add_test ("readers-overlap", test_readers_overlap);
    add_test ("deferred-task-holds-up-the-next", test_deferred_task_holds_up_the_next);
    add_test ("thrown-error-fails-the-task", test_thrown_error_fails_the_task);
    add_test ("mistakes", test_mistakes);
    add_test ("damaged-idx-file", test_damaged_idx_file);
    add_test ("registry", test_registry);
    add_test ("bulk-scope", test_bulk_scope);
    return Test.run ();
}
