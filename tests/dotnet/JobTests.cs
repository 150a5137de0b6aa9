using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;
using Lagwise;
using static Expect;

/// <summary>The file job with its options by name.</summary>
static class JobTests
{
    public static void OptionsProgressAndCounts()
    {
        using var files = new Files();
        var (raw, pilot, output) = (files.Raw, new FileInfo(files.Pilot), files.Output);
        List<JobProgress> reports = [];
        var progress = new Reporter(reports.Add);
        CancellationToken cancellation = default;

        JobSummary summary = FileJob.CorrelateFiles([raw], output,
            new() { ["sweep"] = pilot, ["lags"] = (0, 2), ["flip_polarity"] = true }, progress, cancellation);

        Near(files.Written(), -21, -32, -3, 0, 0, 0);
        Equal((summary.Traces, summary.Samples, summary.Count("dead"), summary.Count("singular")), (2, 3, 1, 0));
        Equal(reports[^1], new(2, 1));
        summary = FileJob.ConvertFiles([raw, raw], output, new() { ["overwrite"] = true, ["threads"] = null });
        Equal(summary.Traces, 4);
        Near(files.Written(), 1, 2, 3, 0, 0, 0);
    }

    public static void NumbersIgnoreTheCulture()
    {
        using var files = new Files();
        CultureInfo usual = CultureInfo.CurrentCulture;
        CultureInfo.CurrentCulture = new("") { NumberFormat = new() { NumberDecimalSeparator = "," } };
        FileJob.DeconFiles([files.Raw], files.Output,
            new() { ["length"] = 0.002, ["interval"] = 2, ["prewhitening"] = 0, ["window"] = (0, 0.002) });
        CultureInfo.CurrentCulture = usual;
        Near(files.Written(), 1, 1.6, 2.2, 0, 0, 0);
    }

    public static void AStoppedJobLeavesNothing()
    {
        using var files = new Files();
        using var source = new CancellationTokenSource();
        Throws<OperationCanceledException>(() =>
            FileJob.ConvertFiles([files.Raw], files.Output, null, new Reporter(_ => source.Cancel()), source.Token));
        Throws<TimeoutException>(() =>
            FileJob.ConvertFiles([files.Raw], files.Output, null, new Reporter(_ => throw new TimeoutException())));
        Equal(files.Folder.GetFiles().Length, 2);
    }

    public static void ErrorsNameOptions()
    {
        using var files = new Files();
        File.WriteAllText(files.Output, "precious");
        LagwiseException error = Throws<LagwiseException>(() => FileJob.ConvertFiles([files.Raw], files.Output));
        That(error.Options is ["overwrite"] && !error.Message.Contains("--"), $"overwrite, but got {error.Message}");
        Fails(ErrorCode.InvalidArgument, "did you mean listen",
            () => FileJob.CorrelateFiles([files.Raw], files.Output, new() { ["lisen"] = 1 }));
        Fails(ErrorCode.InvalidArgument, "Single[]",
            () => FileJob.CorrelateFiles([files.Raw], files.Output, new() { ["sweep"] = new float[3] }));
        Throws<ArgumentException>(() => FileJob.ConvertFiles([files.Raw], files.Output + "\0.su"));
    }

    private sealed class Reporter(Action<JobProgress> report) : IProgress<JobProgress>
    {
        public void Report(JobProgress value) => report(value);
    }

    private sealed class Files : IDisposable
    {
        public Files()
        {
            string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }".PadRight(117) + '\n';
            File.WriteAllBytes(Raw, [0x93, .. "NUMPY"u8, 1, 0, 118, 0, .. Encoding.ASCII.GetBytes(header),
                .. MemoryMarshal.AsBytes<float>([1, 2, 3, 0, 0, 0])]);
            File.WriteAllText(Pilot, "1\n10\n");
        }

        public DirectoryInfo Folder { get; } = Directory.CreateTempSubdirectory();
        public string Raw => Path.Combine(Folder.FullName, "größe.npy");
        public string Pilot => Path.Combine(Folder.FullName, "sweep.txt");
        public string Output => Path.Combine(Folder.FullName, "out.npy");

        public float[] Written() => MemoryMarshal.Cast<byte, float>(File.ReadAllBytes(Output))[^6..].ToArray();
        public void Dispose() => Folder.Delete(recursive: true);
    }
}
