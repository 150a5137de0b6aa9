namespace Lagwise;

/// <summary>
/// A template matches each channel from that lag plus its moveout on. Its score stands that many median absolute
/// deviations above the template's median.
/// </summary>
public readonly record struct Detection(long Template, long Lag, double Score, double Deviations);

/// <summary>Finds events in the records of many channels at once. T is float or double.</summary>
public sealed class NetworkMatcher<T> : Plan where T : unmanaged
{
    /// <param name="templates">[F, C, M]. They are copied.</param>
    /// <param name="moveouts">[F, C], in samples.</param>
    /// <param name="weights">[F, C], by default 1 / C.</param>
    public NetworkMatcher(Device device, ReadOnlyView<T> templates, ReadOnlyView<long> moveouts, long recordSamples,
        ReadOnlyView<T> weights = default)
        : base(Checked(lagwise_network_matcher_create(Device.HandleOf(device), templates.Operand, moveouts.Operand,
            recordSamples, weights.Operand, out var made), made))
    {
    }

    private NetworkMatcher(PlanHandle handle) : base(handle) { }

    public Shape ResultShape()
    {
        Check(lagwise_network_matcher_shape(Handle, out Shape shape));
        return shape;
    }

    /// <summary>Every weighted sum of Pearson scores: [C, N] gives [F, N - M + 1].</summary>
    public void Run(ReadOnlyView<T> record, View<T> scores) =>
        Check(lagwise_match_network(Handle, record.Operand, scores.Operand));

    /// <summary>The local maxima above a threshold in median absolute deviations, by template and lag.</summary>
    /// <inheritdoc cref="TemplateMatcher{T}.FindPeaks"/>
    public unsafe Detection[] FindPeaks(
        ReadOnlyView<T> record, double threshold, long separation = 1, bool absolute = false, int most = 1 << 24)
    {
        var options = new NativePeakOptions(separation, most, absolute ? 1 : 0);
        Check(lagwise_find_network_peaks(
            Handle, record.Operand, threshold, options, out DetectionsHandle found, out nuint count));
        using (found) return new ReadOnlySpan<Detection>((void*)found.DangerousGetHandle(), (int)count).ToArray();
    }

    /// <inheritdoc cref="Correlator{T}.On"/>
    public NetworkMatcher<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();
}
