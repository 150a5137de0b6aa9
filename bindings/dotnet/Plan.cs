namespace Lagwise;

/// <summary>An operation that is built once. Any number of threads may run it at once.</summary>
public abstract class Plan : IDisposable
{
    private protected Plan(PlanHandle handle) => Handle = handle;

    private protected PlanHandle Handle { get; }

    public void Dispose()
    {
        Handle.Dispose();
        GC.SuppressFinalize(this);
    }

    private protected static PlanHandle Checked(int status, PlanHandle made)
    {
        Check(status);
        return made;
    }

    private protected PlanHandle HandleOn(Device device) =>
        Checked(lagwise_plan_on(Handle, Device.HandleOf(device), out var moved), moved);

    private protected string Explanation()
    {
        bool held = false;
        Handle.DangerousAddRef(ref held); // the text belongs to the plan
        try
        {
            Check(lagwise_plan_explain(Handle, out nint text));
            return Text(text);
        }
        finally
        {
            Handle.DangerousRelease();
        }
    }
}
