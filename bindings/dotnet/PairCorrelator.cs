namespace Lagwise;

/// <summary>What is done to each window of each channel comes in this order.</summary>
public readonly record struct PairOptions
{
    public Lags Lags { get; init; }
    public bool Demean { get; init; }
    /// <summary>The share of the window at each end, up to 0.5, that a cosine ramp covers.</summary>
    public double Taper { get; init; }
    /// <summary>Keeps only the sign of each sample.</summary>
    public bool OneBit { get; init; }
    /// <summary>Divides the spectrum by the running mean of its amplitude over this many bins. 0 is none.</summary>
    public long Whiten { get; init; }
    /// <summary>That divisor is at least this share of the mean amplitude. 0 is 1e-4.</summary>
    public double WhitenFloor { get; init; }
    /// <summary>Four corners in hertz. Zeros keep every frequency.</summary>
    public (double, double, double, double) Band { get; init; }
    /// <summary>The seconds from one sample to the next. Only a band needs it.</summary>
    public double Interval { get; init; }
    /// <summary>Bounds the memory that a call takes for spectra. 0 is 5 GiB.</summary>
    public long ScratchBytes { get; init; }

    internal NativePairOptions Native => new(Lags, Demean ? 1 : 0, OneBit ? 1 : 0, Taper, Whiten, WhitenFloor,
        Band.Item1, Band.Item2, Band.Item3, Band.Item4, Interval, ScratchBytes);
}

/// <summary>
/// Correlates pairs of channels and stacks them over windows. A window that is flat or not finite is left out of its
/// pairs. T is float or double.
/// </summary>
public sealed class PairCorrelator<T> : Plan where T : unmanaged
{
    /// <summary>For every pair a &lt;= b, in the order (0, 0), (0, 1), ..., (1, 1), ...</summary>
    public PairCorrelator(Device device, long samples, PairOptions options = default)
        : this(device, samples, default, options)
    {
    }

    /// <param name="pairs">[P, 2]: the channels a and b of each. A positive lag means that b is later.</param>
    public PairCorrelator(Device device, long samples, ReadOnlyView<long> pairs, PairOptions options = default)
        : this(Checked(lagwise_pair_correlator_create(
            Device.HandleOf(device), ElementType.Of<T>(), samples, pairs.Operand, options.Native, out var made), made))
    {
    }

    private PairCorrelator(PlanHandle handle) : base(handle)
    {
        Check(lagwise_pair_correlator_lags(Handle, out IndexRange lags, out long length));
        (Lags, TransformLength) = (lags, length);
    }

    /// <summary>The window as numbers: column c of a result is lag First + c.</summary>
    public IndexRange Lags { get; }

    /// <summary>Whitening and the band are defined on a transform of this length, on every device.</summary>
    public long TransformLength { get; }

    public Shape ResultShape(long channels)
    {
        Check(lagwise_pair_correlator_shape(Handle, channels, out Shape shape));
        return shape;
    }

    /// <summary>[W, C, samples] gives [P, lags], and optionally the [P] numbers of windows in each pair.</summary>
    public void Run(ReadOnlyView<T> windows, View<T> results, View<long> counts = default) =>
        Check(lagwise_correlate_pairs(Handle, windows.Operand, results.Operand, counts.Operand));

    /// <summary>The same, added to what the results and the counts hold.</summary>
    public void Add(ReadOnlyView<T> windows, View<T> results, View<long> counts = default) =>
        Check(lagwise_add_pairs(Handle, windows.Operand, results.Operand, counts.Operand));

    /// <inheritdoc cref="Correlator{T}.On"/>
    public PairCorrelator<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();
}
