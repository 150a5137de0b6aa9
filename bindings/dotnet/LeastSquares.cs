namespace Lagwise;

/// <summary>
/// What became of a trace. Unless it is Fine, it passed through unchanged. A call that is given no statuses throws for
/// Singular and NotFinite, once the other traces are done.
/// </summary>
public enum TraceStatus { Fine, Dead, Singular, NotFinite }

/// <summary>Spiking and gapped predictive deconvolution. T is float or double.</summary>
public sealed class Deconvolver<T> : Plan where T : unmanaged
{
    /// <summary>Predicts from the lags gap to length, with an operator designed from each trace's window.</summary>
    public Deconvolver(Device device, long length, long gap = 1, IndexRange? window = null, double prewhitening = 1e-3)
        : base(Create(device, length, gap, window, prewhitening))
    {
    }

    /// <summary>[B, N] gives [B, N], also in place. Statuses are [B] and operators [B, length + 1].</summary>
    public void Run(
        ReadOnlyView<T> traces, View<T> results, View<TraceStatus> statuses = default, View<double> operators = default) =>
        Check(lagwise_deconvolve(Handle, traces.Operand, results.Operand, statuses.Operand, operators.Operand));

    private static unsafe PlanHandle Create(
        Device device, long length, long gap, IndexRange? window, double prewhitening)
    {
        IndexRange samples = window.GetValueOrDefault();
        return Checked(lagwise_deconvolver_create(Device.HandleOf(device), ElementType.Of<T>(), length, gap,
            prewhitening, window is null ? null : &samples, out var made), made);
    }
}

/// <summary>
/// Least-squares shaping and multichannel matching filters. T is float or double. Traces are [B, channels, N], filters
/// [B, links, length] and statuses [B, desired traces]. Axis 1 may be left out where it is 1.
/// </summary>
public sealed class MatchingFilter<T> : Plan where T : unmanaged
{
    /// <summary>Every input channel feeds the one desired trace. Tap lag stands for no delay.</summary>
    public MatchingFilter(
        Device device, long length, long lag = 0, IndexRange? window = null, double prewhitening = 1e-12)
        : base(Create(device, length, [], null, lag, window, prewhitening))
    {
    }

    /// <summary>The links say what feeds each desired trace. Each has a filter of its own.</summary>
    public MatchingFilter(Device device, long length, ReadOnlySpan<Link> links, int outputs, long lag = 0,
        IndexRange? window = null, double prewhitening = 1e-12)
        : base(Create(device, length, links, outputs, lag, window, prewhitening))
    {
    }

    public void Design(
        ReadOnlyView<T> inputs, ReadOnlyView<T> desired, View<double> filters, View<TraceStatus> statuses = default) =>
        Check(lagwise_matching_design(Handle, inputs.Operand, desired.Operand, filters.Operand, statuses.Operand));

    public void Apply(ReadOnlyView<T> inputs, ReadOnlyView<double> filters, View<T> matched) =>
        Check(lagwise_matching_apply(Handle, inputs.Operand, filters.Operand, matched.Operand));

    /// <summary>Designs the filters and writes desired - matched. The residuals may be the desired traces.</summary>
    public void Subtract(ReadOnlyView<T> inputs, ReadOnlyView<T> desired, View<T> residuals,
        View<TraceStatus> statuses = default, View<double> filters = default) =>
        Check(lagwise_matching_subtract(
            Handle, inputs.Operand, desired.Operand, residuals.Operand, statuses.Operand, filters.Operand));

    private static unsafe PlanHandle Create(Device device, long length, ReadOnlySpan<Link> links, int? outputs,
        long lag, IndexRange? window, double prewhitening)
    {
        IndexRange samples = window.GetValueOrDefault();
        fixed (Link* first = links)
        {
            var table = new NativeTable((nint)first, (nuint)links.Length, outputs ?? 0);
            return Checked(lagwise_matching_create(Device.HandleOf(device), ElementType.Of<T>(), length, lag,
                prewhitening, window is null ? null : &samples, outputs is null ? null : &table, out var made), made);
        }
    }
}
