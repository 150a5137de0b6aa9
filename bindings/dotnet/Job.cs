using System.Diagnostics;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Lagwise;

/// <summary>
/// The command's flags with underscores. A value is text, a number, true or false, a FileInfo, or a tuple for T0:T1.
/// Null leaves the option out.
/// </summary>
public sealed class JobOptions : Dictionary<string, object?>;

/// <param name="Traces">Read so far.</param>
/// <param name="Fraction">Null if the input's size is unknown, as in a pipe.</param>
public readonly record struct JobProgress(long Traces, double? Fraction);

/// <summary>Traces or shots of one kind, such as "dead", with a sentence that names the first few.</summary>
public sealed record JobCount(string Name, long Count, string Message);

/// <param name="Traces">Written.</param>
/// <param name="Samples">Of the first trace.</param>
/// <param name="WorstError">Of the outputs that were recomputed in float64, as a fraction of its bound.</param>
/// <param name="Counts">Those that are not 0.</param>
public sealed record JobSummary(
    long Traces, long Samples, long InputSamples, double? IntervalMicroseconds, long CheckedOutputs, double WorstError,
    double Seconds, string Device, string[] Warnings, JobCount[] Counts)
{
    public long Count(string name) => Counts.FirstOrDefault(count => count.Name == name)?.Count ?? 0;
}

public abstract partial record FileJob
{
    /// <summary>
    /// <c>lagwise correlate</c>, with any of its options. Progress is reported about ten times a second. A job that is
    /// cancelled, or whose progress throws, leaves no output.
    /// </summary>
    public static JobSummary CorrelateFiles(IEnumerable<string> inputs, string output, JobOptions? options = null,
        IProgress<JobProgress>? progress = null, CancellationToken cancellation = default) =>
        new RunningJob(progress, cancellation).Run("correlate", inputs, output, options);

    /// <summary><c>lagwise decon</c>, as for <see cref="CorrelateFiles"/>.</summary>
    public static JobSummary DeconFiles(IEnumerable<string> inputs, string output, JobOptions options,
        IProgress<JobProgress>? progress = null, CancellationToken cancellation = default) =>
        new RunningJob(progress, cancellation).Run("decon", inputs, output, options);

    /// <summary><c>lagwise convert</c>, as for <see cref="CorrelateFiles"/>.</summary>
    public static JobSummary ConvertFiles(IEnumerable<string> inputs, string output, JobOptions? options = null,
        IProgress<JobProgress>? progress = null, CancellationToken cancellation = default) =>
        new RunningJob(progress, cancellation).Run("convert", inputs, output, options);
}

/// <summary>The state of one call of lagwise_run_job.</summary>
internal sealed unsafe class RunningJob(IProgress<JobProgress>? progress, CancellationToken cancellation)
{
    private readonly List<nint> texts = [];
    private Stopwatch? sinceReport;
    private ExceptionDispatchInfo? thrown;

    public JobSummary Run(string command, IEnumerable<string> inputs, string output, JobOptions? options)
    {
        cancellation.ThrowIfCancellationRequested();
        GCHandle self = GCHandle.Alloc(this);
        try
        {
            nint[] paths = [.. inputs.Select(Kept)];
            NativeOption[] pairs = [.. (options ?? []).Where(pair => pair.Value is not null)
                .Select(pair => new NativeOption(Kept(pair.Key), Kept(TextOf(pair.Key, pair.Value))))];
            delegate* unmanaged<nint, long, double, int> report = &Report;
            fixed (void* firstPath = paths, firstPair = pairs)
            {
                int status = lagwise_run_job(
                    new(Kept(command), (nint)firstPath, (nuint)paths.Length, Kept(output), (nint)firstPair,
                        (nuint)pairs.Length, (nint)report, GCHandle.ToIntPtr(self)), out NativeJobSummary done);
                thrown?.Throw();
                Check(status);
                return SummaryOf(done);
            }
        }
        finally
        {
            self.Free();
            texts.ForEach(Marshal.FreeCoTaskMem);
        }
    }

    // No exception may cross native code.
    [UnmanagedCallersOnly]
    private static int Report(nint context, long traces, double fraction)
    {
        var job = (RunningJob)GCHandle.FromIntPtr(context).Target!;
        try
        {
            job.Advance(new(traces, fraction < 0 ? null : fraction));
            return 0;
        }
        catch (Exception error)
        {
            job.thrown ??= ExceptionDispatchInfo.Capture(error);
            return 1;
        }
    }

    private void Advance(JobProgress done)
    {
        if (progress is not null && (sinceReport is not { ElapsedMilliseconds: < 100 } || done.Fraction == 1))
        {
            progress.Report(done);
            sinceReport = Stopwatch.StartNew();
        }
        cancellation.ThrowIfCancellationRequested();
    }

    private nint Kept(string text)
    {
        ArgumentNullException.ThrowIfNull(text);
        if (text.Contains('\0')) throw new ArgumentException("expected text without a null character, which would cut it short");
        texts.Add(Marshal.StringToCoTaskMemUTF8(text));
        return texts[^1];
    }

    private static string TextOf(string name, object? value) => value switch
    {
        string text => text,
        bool toggle => toggle ? "true" : "false",
        FileInfo file => file.FullName,
        Enum word => word.ToString().ToLowerInvariant(),
        IndexRange range => TextOf(name, (range.First, range.Last)),
        ITuple parts => string.Join(':', Enumerable.Range(0, parts.Length).Select(i => TextOf(name, parts[i]))),
        IConvertible number => number.ToString(CultureInfo.InvariantCulture),
        _ => throw new LagwiseException(ErrorCode.InvalidArgument,
            $"expected {name} as text, a number, a bool, a FileInfo or a tuple, but got {value?.GetType().Name ?? "null"}")
        { Options = [name] },
    };

    private static JobSummary SummaryOf(in NativeJobSummary done) => new(
        done.Traces, done.Samples, done.InputSamples, done.IntervalUs > 0 ? done.IntervalUs : null, done.CheckedOutputs,
        done.WorstError, done.Seconds, Text(done.Device), Lines(done.Warnings),
        [.. new ReadOnlySpan<NativeJobCount>((void*)done.Counts, (int)done.CountKinds).ToArray()
            .Select(count => new JobCount(Text(count.Name), count.Count, Text(count.Message)))]);
}
