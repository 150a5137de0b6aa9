using System.Text;

namespace Lagwise;

/// <param name="Samples">Of the first result.</param>
/// <param name="NotFiniteTraces">Their input or their result holds a NaN or an infinity.</param>
/// <param name="SingularTraces">Deconvolution passed them through.</param>
/// <param name="WorstError">Of the outputs that were recomputed in float64, as a fraction of its bound.</param>
public sealed record FileSummary(
    long Traces, long Samples, long DeadTraces, long NotFiniteTraces, long SingularTraces, string[] Warnings,
    long CheckedOutputs, double WorstError);

/// <summary>
/// Streams seismic files to one. The static methods take every option. The derived records have the usual ones as
/// properties, where 0 leaves one out.
/// </summary>
public abstract partial record FileJob(string Input, string Output)
{
    /// <summary>They are read after <c>Input</c>.</summary>
    public IReadOnlyList<string> MoreInputs { get; init; } = [];
    public double IntervalMilliseconds { get; init; }
    public bool DropAux { get; init; }
    public bool Ibm { get; init; }
    public bool Overwrite { get; init; }

    /// <summary>Without a device, it takes the one that should finish first.</summary>
    public unsafe FileSummary Run(Device? device = null)
    {
        byte[][] names = [.. MoreInputs.Select(Utf8)];
        var starts = new nint[names.Length];
        fixed (byte* input = Utf8(Input), output = Utf8(Output), joined = names.SelectMany(name => name).ToArray())
        fixed (nint* more = starts)
        {
            for (int i = 0; i < names.Length; ++i) starts[i] = i == 0 ? (nint)joined : starts[i - 1] + names[i - 1].Length;
            NativeFileSummary done = RunNative(device is null ? DeviceHandle.None : Device.HandleOf(device),
                new((nint)input, (nint)output, IntervalMilliseconds, DropAux ? 1 : 0, Ibm ? 1 : 0, Overwrite ? 1 : 0,
                    (nint)more, (nuint)names.Length));
            return new(done.Traces, done.Samples, done.DeadTraces, done.NotFiniteTraces, done.SingularTraces,
                Lines(done.Warnings), done.CheckedOutputs, done.WorstError);
        }
    }

    private protected abstract NativeFileSummary RunNative(DeviceHandle device, NativeFiles files);

    // GetFullPath refuses a null character, which would cut the name short.
    private protected static byte[] Utf8(string path) => Encoding.UTF8.GetBytes(Path.GetFullPath(path) + '\0');
}

/// <summary><c>lagwise correlate</c>. Without <c>Sweep</c>, each shot holds its own pilot.</summary>
public sealed record CorrelateJob(string Input, string Output, string? Sweep = null) : FileJob(Input, Output)
{
    public IndexRange? Lags { get; init; }
    public double ListenSeconds { get; init; }
    public double SweepLengthSeconds { get; init; }
    public long SweepDelay { get; init; }
    public Scale Scale { get; init; }
    public bool Circular { get; init; }
    public bool Recorrelate { get; init; }
    public long SweepChannel { get; init; }
    public (double First, double Last) SweepWindowSeconds { get; init; }
    public bool FlipPolarity { get; init; }
    public long ShotTraces { get; init; }
    public long Stack { get; init; }
    public bool Diversity { get; init; }
    public double DiversityWindowSeconds { get; init; }
    public bool MinPhase { get; init; }
    public double MinPhaseFloor { get; init; }
    public double MinPhaseLengthSeconds { get; init; }
    public double DeconSeconds { get; init; }
    public double GapSeconds { get; init; }
    public (double First, double Last) WindowSeconds { get; init; }
    public double Prewhitening { get; init; } = 1e-3;

    private protected override unsafe NativeFileSummary RunNative(DeviceHandle device, NativeFiles files)
    {
        double prewhitening = Prewhitening;
        fixed (byte* sweep = Sweep is null ? null : Utf8(Sweep))
        {
            var job = new NativeCorrelateJob((nint)sweep, Lags is { } lags ? new(lags.First, lags.Last) : default,
                ListenSeconds, SweepLengthSeconds, SweepDelay, Scale, Circular ? 1 : 0, Recorrelate ? 1 : 0,
                FlipPolarity ? 1 : 0, SweepChannel, ShotTraces, Stack, Diversity ? 1 : 0, MinPhase ? 1 : 0,
                SweepWindowSeconds.First, SweepWindowSeconds.Last, DiversityWindowSeconds, MinPhaseFloor,
                MinPhaseLengthSeconds, DeconSeconds, GapSeconds, WindowSeconds.First, WindowSeconds.Last,
                (nint)(&prewhitening));
            Check(lagwise_correlate_file(device, files, job, out NativeFileSummary summary));
            return summary;
        }
    }
}

/// <summary><c>lagwise decon</c></summary>
public sealed record DeconJob(string Input, string Output, double LengthSeconds) : FileJob(Input, Output)
{
    public double GapSeconds { get; init; }
    public (double First, double Last)? WindowSeconds { get; init; }
    public double Prewhitening { get; init; } = 1e-3;

    private protected override NativeFileSummary RunNative(DeviceHandle device, NativeFiles files)
    {
        double[]? window = WindowSeconds is var (first, last) ? [first, last] : null;
        Check(lagwise_deconvolve_file(
            device, files, LengthSeconds, GapSeconds, Prewhitening, window, out NativeFileSummary summary));
        return summary;
    }
}
