// Pushes a sum and its gradient, and prints both when the engine has computed them.

async void main () {
    try {
        var x = new Tfg.NDArray.from_values ({ 1, 2, 3 }, { 3 }, FLOAT32, null);
        x.attach_grad (WRITE);
        Tfg.set_recording (true);
        var y = x.multiply (x).sum (null, false);
        Tfg.set_recording (false);
        y.backward ();

        yield x.get_grad ().wait_async (null);
        print ("y = %g, dy/dx = %s\n", y.to_value (), x.get_grad ().to_string ());
    } catch (Error error) {
        printerr ("%s\n", error.message);
        Process.exit (1);
    }
}
