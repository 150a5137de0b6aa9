// The C# side of bench/languages.py. For each line of input it times one batch, and prints the seconds and a checksum.
using System.Diagnostics;
using Lagwise;

const int Traces = 2000;
static float[] Signal(int count) => [.. Enumerable.Range(0, count).Select(i => (float)(i % 1009 * 37 % 101 - 50))];

float[] traces = Signal(Traces * 7501), results = new float[Traces * 2501];
using var correlator = new Correlator<float>(
    Device.Cpu(int.Parse(args[0])), Signal(5001), 7501, new() { Lags = new(0, 2500) });
while (Console.ReadLine() is not null)
{
    long start = Stopwatch.GetTimestamp();
    correlator.Run(traces, results);
    double seconds = Stopwatch.GetElapsedTime(start).TotalSeconds;
    Console.WriteLine($"{seconds} {(double)results[0] + results[^1]}");
}
