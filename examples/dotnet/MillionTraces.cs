// Correlates a million vibroseis traces with their sweep, and prints the speed at each number of threads.
// An argument gives another number of traces.
using System.Diagnostics;
using Lagwise;

const double IntervalSeconds = 0.002;
const int TraceSamples = 7501; // 15 s
const int SweepSamples = 5001; // 10 s
const int ListenSamples = TraceSamples - SweepSamples + 1;
const int SweepDelay = 25; // the pilot's recording began this many samples before the sweep
const int BatchTraces = 2000;

long totalTraces = 1_000_000;
if (args.Length > 1 || (args.Length == 1 && !(long.TryParse(args[0], out totalTraces) && totalTraces > 0)))
{
    Console.Error.WriteLine("usage: MillionTraces [TRACES]");
    return 2;
}

// A linear sweep from 10 to 80 Hz, as its recorder saved it.
var pilot = new float[SweepDelay + SweepSamples];
for (int i = 0; i < SweepSamples; ++i)
{
    double time = i * IntervalSeconds;
    pilot[SweepDelay + i] = (float)Math.Cos(2 * Math.PI * (10 + 3.5 * time) * time);
}

// Each trace holds one echo in noise. A real job would read the next batch into this array.
static int EchoLag(int trace) => 100 + trace;
const float EchoAmplitude = 0.5f;
var random = new Random(1);
var traces = new float[BatchTraces * TraceSamples];
foreach (ref float sample in traces.AsSpan()) sample = random.NextSingle() - 0.5f;
for (int trace = 0; trace < BatchTraces; ++trace)
{
    Span<float> echo = traces.AsSpan(trace * TraceSamples + EchoLag(trace), SweepSamples);
    for (int i = 0; i < SweepSamples; ++i) echo[i] += EchoAmplitude * pilot[SweepDelay + i];
}
var results = new float[BatchTraces * ListenSamples];

// Leaving out the pilot's first samples removes the delay. Scale.Energy makes a peak the amplitude of its echo.
using var allCores = Device.Cpu();
using var plan = new Correlator<float>(allCores, pilot.AsSpan(SweepDelay), TraceSamples,
    new() { Lags = new(0, ListenSamples - 1), Scale = Scale.Energy });
Console.WriteLine($"{totalTraces:N0} traces on {plan.Explain()}");
plan.Run(traces, results); // starts the threads

double oneThreadSeconds = 0;
for (int threads = 1; threads <= allCores.Threads; ++threads)
{
    using var device = Device.Cpu(threads);
    using var correlator = plan.On(device);
    Array.Clear(results);
    var clock = Stopwatch.StartNew();
    for (long done = 0; done < totalTraces; done += BatchTraces)
    {
        int count = (int)Math.Min(BatchTraces, totalTraces - done);
        correlator.Run(traces.AsSpan(0, count * TraceSamples), results.AsSpan(0, count * ListenSamples));
    }
    double seconds = clock.Elapsed.TotalSeconds;
    if (threads == 1) oneThreadSeconds = seconds;
    Console.WriteLine($"{threads,3} threads: {totalTraces / seconds,12:N0} traces/s, {oneThreadSeconds / seconds:F2}x");

    for (int trace = 0; trace < Math.Min(BatchTraces, totalTraces); ++trace)
    {
        float peak = results[trace * ListenSamples + EchoLag(trace)];
        if (Math.Abs(peak - EchoAmplitude) < 0.05) continue;
        Console.Error.WriteLine($"Trace {trace} has {peak} at its echo, not {EchoAmplitude}.");
        return 1;
    }
}
return 0;
