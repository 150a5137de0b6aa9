namespace Lagwise;

/// <summary>
/// Correlates or convolves each trace with a filter of its own, where both are data. T is float, double or Complex.
/// </summary>
public sealed class RowCorrelator<T> : Plan where T : unmanaged
{
    public RowCorrelator(Device device, long samples, long taps, CorrelatorOptions options = default)
        : this(Checked(lagwise_row_correlator_create(
            Device.HandleOf(device), ElementType.Of<T>(), samples, taps, options.For(samples), out var made), made))
    {
    }

    private RowCorrelator(PlanHandle handle) : base(handle)
    {
        Check(lagwise_row_correlator_lags(Handle, out IndexRange lags));
        Lags = lags;
    }

    /// <summary>The window as numbers: column c of a result is lag First + c.</summary>
    public IndexRange Lags { get; }

    public Shape ResultShape(long rows) => (rows, Lags.Last - Lags.First + 1);

    /// <summary>[B, samples] and [B, taps] give [B, lags]. A single row of either goes with every row.</summary>
    public void Run(ReadOnlyView<T> traces, ReadOnlyView<T> filters, View<T> results) =>
        Check(lagwise_correlate_rows(Handle, traces.Operand, filters.Operand, results.Operand));

    /// <inheritdoc cref="Correlator{T}.On"/>
    public RowCorrelator<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();
}

/// <summary>Finds by how much each trace lags behind its filter, to a fraction of a sample. T is float or double.</summary>
public sealed class DelayEstimator<T> : Plan where T : unmanaged
{
    /// <param name="lags">Those to search.</param>
    /// <param name="absolute">Also finds a copy of reversed polarity.</param>
    public DelayEstimator(
        Device device, long samples, long taps, Lags lags = default, bool circular = false, bool absolute = false)
        : base(Checked(lagwise_delay_estimator_create(Device.HandleOf(device), ElementType.Of<T>(), samples, taps,
            new(lags, circular ? 1 : 0, absolute ? 1 : 0), out var made), made))
    {
    }

    private DelayEstimator(PlanHandle handle) : base(handle) { }

    /// <summary>[B, samples] and [B, taps] give [B] lags and their coefficients. A dead trace's lag is NaN.</summary>
    public void Run(ReadOnlyView<T> traces, ReadOnlyView<T> filters, View<double> lags, View<T> scores) =>
        Check(lagwise_delay(Handle, traces.Operand, filters.Operand, lags.Operand, scores.Operand));

    /// <inheritdoc cref="Correlator{T}.On"/>
    public DelayEstimator<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();
}
