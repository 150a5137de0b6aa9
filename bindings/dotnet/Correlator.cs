namespace Lagwise;

/// <summary>
/// Correlates or convolves batches of traces or images. T is float, double or Complex. An item's
/// shape is its samples, or (rows, columns). Filters are copied.
/// </summary>
public sealed class Correlator<T> : Plan where T : unmanaged
{
    private readonly Shape resultItem;

    /// <summary>One filter, or a batch of them that the items take in turn: [B, item] gives [B, lags].</summary>
    public Correlator(Device device, ReadOnlyView<T> filters, Shape item, CorrelatorOptions options = default)
        : this(Checked(lagwise_correlator_create(
            Device.HandleOf(device), filters.Operand, item, options.For(item), out var made), made), item)
    {
    }

    private Correlator(PlanHandle handle, Shape item) : base(handle)
    {
        ItemShape = item;
        resultItem = ResultShape(1).OneItem;
    }

    /// <summary>Every filter on every item: [B, item] gives [B, F, lags].</summary>
    public static Correlator<T> Bank(
        Device device, ReadOnlyView<T> filters, Shape item, CorrelatorOptions options = default) =>
        new(Checked(lagwise_bank_create(
            Device.HandleOf(device), filters.Operand, item, options.For(item), out var made), made), item);

    /// <summary>A connection table, for real items: [B, C, item] gives [B, outputs, lags].</summary>
    public static unsafe Correlator<T> Layer(Device device, ReadOnlyView<T> filters, ReadOnlySpan<Link> links,
        int outputs, Shape item, CorrelatorOptions options = default)
    {
        fixed (Link* first = links)
        {
            var table = new NativeTable((nint)first, (nuint)links.Length, outputs);
            return new(Checked(lagwise_layer_create(
                Device.HandleOf(device), filters.Operand, table, item, options.For(item), out var made), made), item);
        }
    }

    /// <summary>Each item is its own filter: [B, item] gives [B, lags].</summary>
    public static Correlator<T> Autocorrelation(Device device, Shape item, CorrelatorOptions options = default) =>
        new(Checked(lagwise_autocorrelator_create(
            Device.HandleOf(device), ElementType.Of<T>(), item, options.For(item), out var made), made), item);

    /// <summary>The CPU or a GPU, whichever should first finish a batch in host memory.</summary>
    public static Device FastestDevice(Shape batch, Shape filter, CorrelatorOptions options = default) =>
        new(lagwise_device_fastest(ElementType.Of<T>(), batch, filter, options.For(filter), out var made), made);

    public Shape ItemShape { get; }

    /// <summary>The window along an axis of an item, as numbers: column c of a result is lag First + c.</summary>
    public IndexRange Lags(int axis = 0)
    {
        Check(lagwise_correlator_lags(Handle, axis, out IndexRange lags));
        return lags;
    }

    public Shape ResultShape(long items)
    {
        Check(lagwise_correlator_shape(Handle, items, out Shape shape));
        return shape;
    }

    /// <summary>The results must not overlap the items.</summary>
    public void Run(ReadOnlyView<T> items, View<T> results) =>
        Check(lagwise_correlate(Handle, items.Operand, results.Operand));

    /// <summary>Whole items, one after another. A layer needs views, which give its channels.</summary>
    public void Run(ReadOnlySpan<T> items, Span<T> results) =>
        Run(items.AsView(ItemShape.BatchIn(items.Length)), results.AsView(resultItem.BatchIn(results.Length)));

    /// <summary>Traces of any lengths up to the one that this was built for.</summary>
    public Ragged<T> Run(Ragged<T> traces) =>
        new(lagwise_correlate_ragged(Handle, Ragged<T>.HandleOf(traces), out var made), made);

    /// <summary>The same into rows that have the right lengths, such as an earlier call's results.</summary>
    public void Run(Ragged<T> traces, Ragged<T> results) =>
        Check(lagwise_correlate_ragged_into(Handle, Ragged<T>.HandleOf(traces), Ragged<T>.HandleOf(results)));

    /// <summary>The same plan on another stream of the same GPU, or with another number of threads.</summary>
    public Correlator<T> On(Device device) => new(HandleOn(device), ItemShape);

    /// <summary>The method, the transform length and the passes over memory, in one line.</summary>
    public string Explain() => Explanation();
}
