namespace Lagwise;

/// <summary>
/// Correlates or convolves each trace or image with a filter of its own, where both are data. T is float, double or
/// Complex. The shape of an item or a filter is its samples, or (rows, columns).
/// </summary>
public sealed class RowCorrelator<T> : Plan where T : unmanaged
{
    public RowCorrelator(Device device, Shape item, Shape filter, CorrelatorOptions options = default)
        : this(Checked(lagwise_row_correlator_create(
            Device.HandleOf(device), ElementType.Of<T>(), item, filter, options.For(item), out var made), made), item)
    {
    }

    private RowCorrelator(PlanHandle handle, Shape item) : base(handle) => ItemShape = item;

    public Shape ItemShape { get; }

    /// <inheritdoc cref="Correlator{T}.Lags"/>
    public IndexRange Lags(int axis = 0)
    {
        Check(lagwise_row_correlator_lags(Handle, axis, out IndexRange lags));
        return lags;
    }

    public Shape ResultShape(long items) =>
        ItemShape.Rank == 1 ? (Shape)(items, Lags().Count) : (items, Lags(0).Count, Lags(1).Count);

    /// <summary>[B, item] and [B, filter] give [B, lags]. A single item or filter goes with them all.</summary>
    public void Run(ReadOnlyView<T> items, ReadOnlyView<T> filters, View<T> results) =>
        Check(lagwise_correlate_rows(Handle, items.Operand, filters.Operand, results.Operand));

    /// <inheritdoc cref="Correlator{T}.On"/>
    public RowCorrelator<T> On(Device device) => new(HandleOn(device), ItemShape);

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
