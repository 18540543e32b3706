// What the Vala tests share.

delegate void Step () throws Error;

Tfg.NDArray array (double[] values, Tfg.DType dtype = FLOAT32) throws Error {
    return new Tfg.NDArray.from_values (values, { values.length }, dtype, null);
}

void succeed (Step step) {
    try {
        step ();
    } catch (Error cause) {
        error ("%s", cause.message);
    }
}

void assert_fails (Error expected, Step step) {
    try {
        step ();
        error ("no error with “%s”", expected.message);
    } catch (Error cause) {
        assert_true (cause.matches (expected.domain, expected.code));
        assert_true (expected.message in cause.message);
    }

    succeed (() => {
        var sum = array ({ 1 }).add_scalar (2).to_value ();
        assert_true (sum == 3);
        Tfg.Engine.get_default ().wait_all ();
    });
}

void add_test (string name, owned Step test) {
    Test.add_data_func ("/vala/" + name, () => succeed (test));
}
