using System.Runtime.InteropServices;
using System.Text;
using Lagwise;
using static Expect;

/// <summary>Each operation and option, on a case that is small enough to work out from its definition.</summary>
static class OperationTests
{
    static readonly Device Cpu = Device.Cpu();
    static readonly float[] Filter = [1, 10];
    static readonly float[] Trace = [1, 2, 3];

    static float[] Results(Correlator<float> plan, ReadOnlyView<float> items)
    {
        using Correlator<float> correlator = plan;
        Shape shape = correlator.ResultShape(items.Shape[0]);
        var results = new float[shape.Size];
        correlator.Run(items, results.AsView(shape));
        return results;
    }

    public static void CorrelatorOptions()
    {
        static float[] With(CorrelatorOptions options) => Results(new(Cpu, Filter, 3, options), Trace.AsView((1, 3)));
        Near(With(default), 10, 21, 32, 3);
        Near(With(new() { Lags = Lags.Valid }), 21, 32);
        Equal(With(new() { Lags = Lags.Same }).Length, 3);
        Near(With(new() { Lags = new(1, 3) }), 32, 3, 0);
        Near(With(new() { Operation = Operation.Convolve }), 1, 12, 23, 30);
        Near(With(new() { Circular = true }), 21, 32, 13);
        Near(With(new() { Lags = Lags.Valid, Scale = Scale.Energy }), 21 / 101.0, 32 / 101.0);

        using var plan = new Correlator<float>(Cpu, Filter, 3, new() { Method = Method.Direct });
        Equal(plan.Lags(), new IndexRange(-1, 2));
        That(plan.Explain().Contains("direct"), "the direct method");
        Near(Results(plan.On(Device.Cpu(1)), Trace.AsView((1, 3))), 10, 21, 32, 3);
        Near(Results(new(Device.Reference(), Filter, 3), Trace.AsView((1, 3))), 10, 21, 32, 3);
        That(Correlator<float>.FastestDevice((1, 3), 2).Name.StartsWith("cpu"), "the CPU for a tiny job");
    }

    public static void SeveralFilters()
    {
        float[,] filters = { { 1, 0 }, { 0, 2 } };
        var valid = new CorrelatorOptions { Lags = Lags.Valid };
        Near(Results(new(Cpu, filters, 2, valid with { ItemsPerFilter = 2 }),
            new float[,] { { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 } }), 1, 3, 12, 16);
        Near(Results(Correlator<float>.Bank(Cpu, filters, 3, valid), Trace.AsView((1, 3))), 1, 2, 4, 6);
        Link[] links = [new(Output: 1, Input: 0, Filter: 1), new(Output: 1, Input: 1, Filter: 0)];
        Near(Results(Correlator<float>.Layer(Cpu, filters, links, 2, 2, valid),
            new float[,,] { { { 1, 2 }, { 30, 40 } } }), 0, 34);
        Near(Results(Correlator<float>.Autocorrelation(Cpu, 3), Trace.AsView((1, 3))), 3, 8, 14, 8, 3);
    }

    public static void RowWithRow()
    {
        using var plan = new RowCorrelator<float>(Cpu, 3, 2, new() { Lags = Lags.Valid });
        Equal(plan.ResultShape(2), (Shape)(2, 2));
        var results = new float[4];
        plan.Run(new float[,] { { 1, 2, 3 }, { 4, 5, 6 } }, new float[,] { { 1, 10 }, { 1, -1 } },
            results.AsView((2, 2)));
        Near(results, 21, 32, -1, -1);

        using var images = new RowCorrelator<float>(Cpu, (2, 3), (2, 2), new() { Lags = Lags.Valid });
        Equal(images.ResultShape(2), (Shape)(2, 1, 2));
        images.Run(new float[,,] { { { 1, 2, 3 }, { 4, 5, 6 } }, { { 1, 0, 0 }, { 0, 0, 2 } } },
            new float[,,] { { { 1, 0 }, { 0, 10 } }, { { 3, 0 }, { 0, 4 } } }, results.AsView((2, 1, 2)));
        Near(results, 51, 62, 3, 8);
    }

    public static void ComplexTraces()
    {
        Complex<double>[] trace = [new(1, 2), new(3, 4)], filter = [new(0, 1)], results = new Complex<double>[2];
        using var plan = new Correlator<Complex<double>>(Cpu, filter, 2);
        plan.Run(trace.AsView((1, 2)), results.AsView((1, 2)));
        Near([.. results.SelectMany(value => new[] { value.Real, value.Imaginary })], 2, -1, 4, -3);

        using var rows = new RowCorrelator<Complex<double>>(Cpu, 2, 1, new() { Operation = Operation.Convolve });
        rows.Run(trace.AsView((1, 2)), filter.AsView((1, 1)), results.AsView((1, 2)));
        Near([.. results.SelectMany(value => new[] { value.Real, value.Imaginary })], -2, 1, -4, 3);
    }

    public static void ComplexImagesAndRaggedTraces()
    {
        Complex<double>[] pixels = [new(1, 2), new(3, 4)], filter = [new(0, 1)], results = new Complex<double>[2];
        using var images = new Correlator<Complex<double>>(Cpu, filter.AsView((1, 1)), (2, 1));
        images.Run(pixels.AsView((1, 2, 1)), results.AsView((1, 2, 1)));
        Near([.. results.SelectMany(value => new[] { value.Real, value.Imaginary })], 2, -1, 4, -3);

        using var traces = new Correlator<Complex<double>>(Cpu, filter, 2);
        using var rows = Ragged<Complex<double>>.FromRows(Cpu, [pixels, [], [new(5, 6)]]);
        using var lags = traces.Run(rows);
        Equal(string.Join(' ', lags.Offsets()), "0 2 2 3");
        Near([.. lags.ToRows().SelectMany(row => row).SelectMany(value => new[] { value.Real, value.Imaginary })],
            2, -1, 4, -3, 6, -5);
    }

    public static void Delays()
    {
        static double[] Pulse(double centre, double height) =>
            [.. Enumerable.Range(0, 100).Select(time => height * Math.Exp(-Math.Pow((time - centre) / 4, 2)))];
        using var plan = new DelayEstimator<double>(Cpu, 100, 100, new(-20, 20), absolute: true);
        double[] lags = new double[1], scores = new double[1];
        plan.Run(Pulse(53.3, -2).AsView((1, 100)), Pulse(50, 1).AsView((1, 100)), lags, scores);
        That(Math.Abs(lags[0] - 3.3) < 0.01 && scores[0] < -0.999, $"3.3 and -1, but got {lags[0]} and {scores[0]}");
    }

    public static void Pairs()
    {
        float[,,] windows = { { { 0, 1, 0 }, { 1, 2, 3 } }, { { 1, 0, 0 }, { 4, 5, 6 } }, { { 1, 2, 3 }, { 7, 7, 7 } } };
        using var one = new PairCorrelator<float>(Cpu, 3, new long[,] { { 0, 1 } }, new() { Lags = new(-1, 1) });
        float[] sums = new float[3];
        long[] counts = new long[1];
        one.Run(windows, sums.AsView(one.ResultShape(2)), counts);
        one.Add(windows, sums.AsView((1, 3)), counts);
        Near(sums, 2, 12, 16);
        Near(counts, 4);

        // A whitened window has a flat spectrum, so its energy is the share of the bins that the band keeps.
        using var all = new PairCorrelator<float>(Cpu, 3, new PairOptions
        {
            Lags = new(0, 0), Demean = true, OneBit = true, Whiten = 1, Band = (1, 1, 5, 5), Interval = 0.1,
        });
        all.Run(new float[,,] { { { 0, 1, 0 } } }, sums.AsSpan(0, 1).AsView(all.ResultShape(1)));
        Near(sums[..1], 0.75);
        Equal(all.TransformLength, 4);
        Fails(ErrorCode.LimitExceeded, "scratch_bytes",
            () => new PairCorrelator<float>(Cpu, 3, new PairOptions { ScratchBytes = 1 }));
    }

    public static void Network()
    {
        var random = new Random(1);
        double[] record = [.. Enumerable.Range(0, 4000).Select(_ => random.NextDouble())];
        double[] templates = [.. record[700..800], .. record[2730..2830]];
        using var plan = new NetworkMatcher<double>(
            Cpu, templates.AsView((1, 2, 100)), new long[,] { { 0, 30 } }, 2000, new double[,] { { 1, 2 } });
        Detection found = plan.FindPeaks(record.AsView((2, 2000)), 9).Single();
        That(found is { Template: 0, Lag: 700, Score: > 2.999, Deviations: > 15 }, $"lag 700, but got {found}");
        double[] scores = new double[1901];
        plan.Run(record.AsView((2, 2000)), scores.AsView(plan.ResultShape()));
        Equal(scores[700], found.Score);
    }

    public static void Images()
    {
        float[,,] image = { { { 1, 2, 3 }, { 4, 5, 6 } } };
        float[,,] filters = { { { 1, 10 } } };
        var valid = new CorrelatorOptions { Lags = Lags.Valid };
        Near(Results(new(Cpu, Filter.AsView((1, 2)), (2, 3), valid with { RowLags = new(1, 1) }), image), 54, 65);
        Near(Results(Correlator<float>.Bank(Cpu, filters, (2, 3), valid), image), 21, 32, 54, 65);
        Near(Results(Correlator<float>.Layer(Cpu, filters, [new(0, 0, 0)], 1, (1, 3), valid),
            Trace.AsView((1, 1, 1, 3))), 21, 32);
        Near(Results(Correlator<float>.Autocorrelation(Cpu, (2, 3), valid), image), 91);
    }

    public static void RaggedTraces()
    {
        using var plan = new Correlator<float>(Cpu, Filter, 3);
        using var traces = Ragged<float>.FromRows(Cpu, [[1, 2, 3], [], [4]]);
        using Ragged<float> results = plan.Run(traces);
        Near(results.Offsets(), 0, 4, 4, 6);
        Near(results.ToRows()[0], 10, 21, 32, 3);
        traces.Write(new float[] { 0, 0, 0, 5 });
        plan.Run(traces, results);
        Near(results.ToRows()[2], 50, 5);
    }

    public static void TemplateMatching()
    {
        double[,] record = { { 0, 0, 5, 9, 5, 0, 0, -1, 0, 0 } };
        using var matcher = new TemplateMatcher<double>(Cpu, new double[] { 0, 1, 0 }, 10);
        Equal(matcher.ResultShape(1), (Shape)(1, 1, 8));
        var scores = new double[1, 1, 8];
        matcher.Run(record, scores);
        Near([scores[0, 0, 2], scores[0, 0, 6]], 1, -1);
        Equal(matcher.FindPeaks(record, 0.9).Single(), new Peak(0, 0, 2, scores[0, 0, 2]));
        Near([.. matcher.FindPeaks(record, 0.9, absolute: true).Select(peak => peak.Lag)], 2, 6);
    }

    public static void Transforms()
    {
        using var fft = new Fft<float>(Cpu, 4);
        var spectrum = new Complex<float>[3];
        View<Complex<float>> spectra = spectrum.AsView(fft.HalfSpectrumShape(1));
        fft.Forward(Trace.AsView((1, 3)), spectra);
        Near(MemoryMarshal.Cast<Complex<float>, float>(spectrum).ToArray(), 6, 0, -2, -2, 2, 0);
        Cpu.Multiply<float>(spectra, spectra, spectra, MultiplyOptions.Conjugate);
        var lags = new float[4];
        fft.Inverse(spectra, lags.AsView((1, 4)));
        Near(lags, 14, 8, 6, 8);

        using var planes = new Fft<double>(Cpu, (2, 2), Norm.Ortho);
        Complex<double>[] image = [new(0, 2), default, default, default];
        planes.Forward(image.AsView((1, 2, 2)), image.AsView(planes.SpectrumShape(1)));
        Near([.. image.Select(bin => bin.Imaginary)], 1, 1, 1, 1);
    }

    public static void PaddingAndBuffers()
    {
        short[] row = [1, 2, 3];
        var wide = new short[6];
        Cpu.PadWith<short>(row.AsView((1, 3)), wide.AsView((1, 6)), [new(2, 1)], 7);
        Near(wide, 7, 7, 1, 2, 3, 7);
        using var buffer = new DeviceBuffer<short>(Cpu, (1, 6));
        Cpu.Pad<short>(row.AsView((1, 3)), buffer, [new(2, 1)], Fill.Reflect);
        buffer.Access(0, static (elements, _) => Near(elements.ToArray(), 3, 2, 1, 2, 3, 2));
        Cpu.Crop<short>(buffer, row.AsView((1, 3)), [new(0, 3)]);
        Near(row, 3, 2, 1);
        Cpu.Copy<short>(buffer.View.Strided(3, -2, offset: 4), row);
        Near(row, 3, 1, 3);
    }

    public static void Factorisation()
    {
        double[,] upperOnly = { { 4, 2 }, { -99, 10 } };
        using var factor = new Cholesky<double>(Cpu, upperOnly, Triangle.Upper);
        double[] lower = new double[4], x = [8, 22], one = new double[1];
        factor.Lower(lower.AsView((2, 2)));
        Near(lower, 2, 0, 1, 3);
        factor.Solve(x, x);
        Near(x, 1, 2);
        factor.Residual(upperOnly, one);
        That(one[0] < 30, "a small residual");
        factor.Refactor(new double[,] { { 2, 0 }, { 0, 3 } });
        factor.LogDet(one);
        Near(one, Math.Log(6));

        float[,,] batch = { { { 1, 0 }, { 0, 1 } }, { { 1, 2 }, { 2, 1 } } };
        Fails(ErrorCode.NotPositiveDefinite, "1", () => new Cholesky<float>(Cpu, batch));
        using var lenient = new Cholesky<float>(Cpu, batch, onFailure: OnFailure.Report);
        var statuses = new int[2];
        lenient.Status(statuses);
        Near(statuses, 0, 2);
    }

    public static void HermitianFactorisation()
    {
        System.Numerics.Complex[,] a = { { 4, new(2, -2) }, { new(2, 2), 6 } };
        System.Numerics.Complex[] x = [new(6, 2), new(2, 8)];
        using var factor = new Cholesky<System.Numerics.Complex>(Cpu, a);
        factor.Solve(x, x);
        That(x.SequenceEqual([1, new(0, 1)]), "the solution");
        double[] one = [99];
        factor.LogDet<double>(one);
        Near(one, Math.Log(16));
        factor.Residual<double>(a, one);
        Near(one, 0);
        using var matrices = Ragged<System.Numerics.Complex>.FromMatrices(Cpu, [[[9]], [[4, new(2, 2)], [new(2, 2), 6]]]);
        Fails(ErrorCode.InvalidArgument, "not Hermitian", () => new Cholesky<System.Numerics.Complex>(Cpu, matrices));
    }

    public static void RaggedFactorisation()
    {
        using var matrices = Ragged<double>.FromMatrices(Cpu, [[[9]], [[4, 2], [2, 10]]]);
        using var factor = new Cholesky<double>(Cpu, matrices);
        factor.Refactor(matrices);
        double[] lower = new double[5], residuals = [99, 99];
        factor.Lower(lower);
        Near(lower, 3, 2, 0, 1, 3);
        factor.Residual(matrices, residuals);
        That(residuals.Max() < 30, "small residuals");
        using var x = Ragged<double>.FromRows(Cpu, [[18], [8, 22]]);
        factor.Solve(x, x);
        Near(x.ToRows()[1], 1, 2);
    }

    public static void Deconvolution()
    {
        // The window's autocorrelation is 5, 2, so the operator is 2 / 5.
        double[] traces = [2, 1, 7, 0, 0, 0], operators = new double[4];
        var statuses = new TraceStatus[2];
        using var plan = new Deconvolver<double>(Cpu, 1, window: new(0, 1), prewhitening: 0);
        plan.Run(traces.AsView((2, 3)), traces.AsView((2, 3)), statuses, operators.AsView((2, 2)));
        Near(traces, 2, 0.2, 6.6, 0, 0, 0);
        Near(operators, 1, -0.4, 1, 0);
        Equal(statuses[1], TraceStatus.Dead);
    }

    public static void Matching()
    {
        float[,] input = { { 1, 2, 3, 0 } }, desired = { { 2, 3, 4, -3 } };
        var filter = new double[2];
        var output = new float[4];
        using var plan = new MatchingFilter<float>(Cpu, 2);
        plan.Design(input, desired, filter.AsView((1, 2)));
        Near(filter, 2, -1);
        plan.Apply(input, filter.AsView((1, 2)), output.AsView((1, 4)));
        Near(output, 2, 3, 4, -3);

        using var advanced = new MatchingFilter<float>(Cpu, 3, [new(0, 0, 0)], outputs: 1, lag: 1);
        filter = new double[3];
        advanced.Subtract(input, desired, output.AsView((1, 4)), filters: filter.AsView((1, 1, 3)));
        Near(filter, 0, 2, -1);
        Near(output, 0, 0, 0, 0);
    }

    public static void FileToFile()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        string Named(string name) => Path.Combine(folder.FullName, name);
        try
        {
            string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }".PadRight(117) + '\n';
            File.WriteAllBytes(Named("größe.npy"), [0x93, .. "NUMPY"u8, 1, 0, 118, 0, .. Encoding.ASCII.GetBytes(header),
                .. MemoryMarshal.AsBytes<float>([1, 2, 3, 0, 0, 0])]);
            File.WriteAllText(Named("sweep.txt"), "5\n1\n10\n");
            var job = new CorrelateJob(Named("größe.npy"), Named("out.npy"), Named("sweep.txt"))
            {
                Lags = new(0, 2),
                SweepDelay = 1,
            };
            FileSummary summary = job.Run();
            Equal((summary.Traces, summary.Samples, summary.NotFiniteTraces), (2, 3, 0));
            float[] Written() => MemoryMarshal.Cast<byte, float>(File.ReadAllBytes(job.Output))[^6..].ToArray();
            Near(Written(), 21, 32, 3, 0, 0, 0);
            That(Throws<LagwiseException>(() => job.Run()).Message.Contains("overwrite"), "the output to be kept");
            (job with { Overwrite = true, Circular = true }).Run(Cpu);
            Near(Written(), 21, 32, 13, 0, 0, 0);

            summary = (job with { Overwrite = true, MoreInputs = [job.Input, job.Input], Stack = 3, FlipPolarity = true }).Run();
            Equal((summary.Traces, summary.CheckedOutputs), (2, 12)); // of the stack and of the correlation
            Near(Written(), -21, -32, -3, 0, 0, 0);
            (job with { Overwrite = true, Sweep = null, SweepChannel = 1, SweepDelay = 0 }).Run();
            Near(Written(), 14, 8, 3, 0, 0, 0);
            (job with { Overwrite = true, IntervalMilliseconds = 2, DeconSeconds = 0.002, Prewhitening = 0 }).Run();
            Near(Written(), 21, 32 - 21 * 768 / 1474.0, 3 - 32 * 768 / 1474.0, 0, 0, 0);

            var decon = new DeconJob(job.Input, job.Output, 0.002)
            {
                IntervalMilliseconds = 2,
                Prewhitening = 0,
                Overwrite = true,
            };
            Equal(decon.Run().DeadTraces, 1);
            Near(Written(), 1, 2 - 8 / 14.0, 3 - 16 / 14.0, 0, 0, 0);
            (decon with { WindowSeconds = (0, 0.002) }).Run();
            Near(Written(), 1, 1.6, 2.2, 0, 0, 0);
        }
        finally
        {
            folder.Delete(recursive: true);
        }
    }
}
