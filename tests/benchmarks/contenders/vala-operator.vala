// The Vala twin of spin() in tfg-custom.c.

public class ValaSpin : Tfg.CustomOp {
    public override bool forward (Tfg.Call call) throws Error {
        double start = call.get_input (0).to_value ();
        double value = start;

        for (int i = 0; i < 500000; i++)
            value = start + 1 / (1 + value * value);
        return call.assign_scalar (0, value);
    }
}
