// Three operators that each sleep, by default for 5 s, finish together.
// With TFG_CUSTOM_OP_NUM_THREADS=1 they run in turn.

double seconds = 5;

class SlowCopy : Tfg.CustomOp {
    public SlowCopy (string name) {
        Object (name: name);
    }

    public override bool forward (Tfg.Call call) throws Error {
        print ("%s starts\n", name);
        Thread.usleep ((ulong) (seconds * TimeSpan.SECOND));
        call.assign (0, call.get_input (0));
        print ("%s ends\n", name);
        return true;
    }
}

int main (string[] arguments) {
    if (arguments.length > 1)
        seconds = double.parse (arguments[1]);

    try {
        var x = new Tfg.NDArray.from_values ({ 1, 2, 3 }, { 3 });
        var timer = new Timer ();
        Tfg.NDArray[] copies = {};

        foreach (var name in "A B C".split (" "))
            copies += new SlowCopy (name).apply ({ x });

        var total = Tfg.stack (copies).sum ().to_value ();
        print ("The copies add up to %g, after %.1f s\n", total, timer.elapsed ());
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    }
}
