namespace Lagwise;

/// <summary>A template matches the samples of a record from that lag on.</summary>
public readonly record struct Peak(long Record, long Template, long Lag, double Score);

/// <summary>Finds copies of short templates in long records. T is float or double.</summary>
public sealed class TemplateMatcher<T> : Plan where T : unmanaged
{
    /// <param name="templates">[M] or [F, M]. They are copied.</param>
    public TemplateMatcher(Device device, ReadOnlyView<T> templates, long recordSamples)
        : base(Checked(
            lagwise_matcher_create(Device.HandleOf(device), templates.Operand, recordSamples, out var made), made))
    {
    }

    private TemplateMatcher(PlanHandle handle) : base(handle) { }

    public Shape ResultShape(long records)
    {
        Check(lagwise_matcher_shape(Handle, records, out Shape shape));
        return shape;
    }

    /// <summary>Every Pearson coefficient: [B, N] gives [B, F, N - M + 1].</summary>
    public void Run(ReadOnlyView<T> records, View<T> scores) =>
        Check(lagwise_match(Handle, records.Operand, scores.Operand));

    /// <summary>The local maxima above a threshold, in order of record, template and lag.</summary>
    /// <param name="separation">Of two peaks fewer than this many lags apart, the lower is dropped.</param>
    /// <param name="absolute">Also finds copies of reversed polarity.</param>
    /// <param name="most">A search that meets more peaks than this throws.</param>
    public unsafe Peak[] FindPeaks(
        ReadOnlyView<T> records, double threshold, long separation = 1, bool absolute = false, int most = 1 << 24)
    {
        var options = new NativePeakOptions(separation, most, absolute ? 1 : 0);
        Check(lagwise_find_peaks(Handle, records.Operand, threshold, options, out PeaksHandle peaks, out nuint count));
        using (peaks) return new ReadOnlySpan<Peak>((void*)peaks.DangerousGetHandle(), (int)count).ToArray();
    }

    /// <inheritdoc cref="Correlator{T}.On"/>
    public TemplateMatcher<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();
}
