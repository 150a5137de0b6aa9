using System.Diagnostics;
using Lagwise;
using static Expect;

static class SafetyTests
{
    static readonly Device Cpu = Device.Cpu();
    static readonly float[] Filter = [1, 10];

    public static void LengthsAreChecked()
    {
        using var plan = new Correlator<float>(Cpu, Filter, 3);
        float[] traces = [1, 2, 3, 4, 5, 6], results = new float[12];
        Fails(ErrorCode.ShapeMismatch, "holds 7", () => plan.Run(traces, results.AsSpan(0, 7)));
        Fails(ErrorCode.ShapeMismatch, "holds 5", () => plan.Run(traces.AsSpan(1), results.AsSpan(0, 4)));
        Fails(ErrorCode.ShapeMismatch, "[3 x 4]", () => plan.Run(traces, results));
        Fails(ErrorCode.ShapeMismatch, "holds 12",
            () => plan.Run(traces.AsView((2, 3)), results.AsView(12).Strided((2, 4), (9, 1))));
        Fails(ErrorCode.AccessConflict, "overlap", () => plan.Run(results.AsSpan(0, 3), results.AsSpan(2, 4)));
        That(results.All(result => result == 0), "nothing to be written");
        plan.Run(Array.Empty<float>(), Array.Empty<float>());
    }

    public static void BadArgumentsThrow()
    {
        Fails(ErrorCode.InvalidArgument, "got -1", () => Device.Cpu(-1));
        Fails(ErrorCode.DeviceUnavailable, "", () => Device.Cuda(Device.CudaCount));
        Fails(ErrorCode.InvalidArgument, "got int32", () => new Fft<int>(Cpu, 8));
        Fails(ErrorCode.InvalidArgument, "Decimal", () => new Fft<decimal>(Cpu, 8));
        Fails(ErrorCode.InvalidArgument, "a norm", () => new Fft<float>(Cpu, 8, (Norm)7));
        Fails(ErrorCode.InvalidArgument, "output channel",
            () => Correlator<float>.Layer(Cpu, Filter.AsView((1, 2)), [new(1, 0, 0)], 1, 3));
        Throws<ArgumentNullException>(() => new Fft<float>(null!, 8));
    }

    public static void DisposedObjectsThrow()
    {
        var device = Device.Cpu();
        var plan = new Correlator<float>(device, Filter, 2, new() { Lags = Lags.Valid });
        var buffer = new DeviceBuffer<float>(device, (1, 2));
        device.Dispose();
        Throws<ObjectDisposedException>(device.Synchronize);
        var result = new float[1, 1];
        buffer.Access(0, (elements, _) => elements.Fill(1));
        plan.Run(buffer, result);
        Equal(result[0, 0], 11);
        Throws<ObjectDisposedException>(() =>
        {
            ReadOnlyView<float> stale = buffer;
            buffer.Dispose();
            plan.Run(stale, result);
        });
        plan.Dispose();
        Throws<ObjectDisposedException>(() => plan.Run(Filter.AsView((1, 2)), result));
    }

    public static void CallsAllocateNothing()
    {
        using var plan = new Correlator<float>(Cpu, Filter, 3);
        using var fft = new Fft<float>(Cpu, 4);
        using var deconvolver = new Deconvolver<float>(Cpu, 1);
        using var buffer = new DeviceBuffer<float>(Cpu, (2, 4));
        using var factor = new Cholesky<float>(Cpu, new float[,] { { 1 } });
        float[] traces = [1, 2, 3, 4, 5, 6], results = new float[8], one = [1];
        var spectra = new Complex<float>[2, 3];
        Width[] widths = [new(0, 1)];
        long AllocatedByCalls()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int call = 0; call < 100; ++call)
            {
                plan.Run(traces, results);
                plan.Run(traces.AsView((2, 3)), buffer);
                fft.Forward(buffer, spectra);
                Cpu.Multiply<float>(spectra, spectra, spectra);
                Cpu.PadWith<float>(traces.AsView((2, 3)), buffer, widths, 1);
                deconvolver.Run(buffer, buffer);
                factor.Solve(one, one);
            }
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        AllocatedByCalls(); // loads the code
        Equal(AllocatedByCalls(), 0);
    }

    public static void ThreadsShareAPlanWhileTheCollectorMovesMemory()
    {
        using var plan = new Correlator<double>(Device.Cpu(1), Enumerable.Repeat(1.0, 2000).ToArray(), 6000,
            new() { Lags = Lags.Valid, Method = Method.Direct });
        Task[] workers = [.. Enumerable.Range(1, 3).Select(level => Task.Run(() =>
        {
            for (int call = 0; call < 40; ++call)
            {
                double[] trace = [.. Enumerable.Repeat<double>(level, 6000)], results = new double[4001];
                plan.Run(trace, results);
                That(results.All(result => result == 2000 * level), "exact sums");
            }
        }))];
        while (!Task.WaitAll(workers, 1)) GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
    }

    public static void NativeLibrariesComeFromThePackage()
    {
        string[] paths = [.. Process.GetCurrentProcess().Modules.Cast<ProcessModule>().Select(module => module.FileName)
            .Where(path => new[] { "liblagwise", "libtbb.", "libhwy", "libfmt" }.Any(Path.GetFileName(path).StartsWith))];
        That(paths.Length > 0 && paths.All(path => path.StartsWith(AppContext.BaseDirectory)),
            $"libraries beside the program, but got {string.Join(' ', paths)}");
        Equal(Device.LibraryVersion, typeof(Device).Assembly.GetName().Version!.ToString(3));
    }
}
