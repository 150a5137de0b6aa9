using System.Numerics;
using Lagwise;

static class Expect
{
    public static void That(bool condition, string what)
    {
        if (!condition) throw new Exception($"expected {what}");
    }

    public static void Equal<T>(T actual, T expected) => That(Equals(actual, expected), $"{expected}, but got {actual}");

    public static void Near<T>(T[] actual, params double[] expected) where T : INumber<T> => That(
        actual.Length == expected.Length && actual.Zip(expected).All(
            pair => Math.Abs(double.CreateChecked(pair.First) - pair.Second) <= 1e-5 * (1 + Math.Abs(pair.Second))),
        $"{string.Join(' ', expected)}, but got {string.Join(' ', actual)}");

    public static TException Throws<TException>(Action action) where TException : Exception
    {
        try
        {
            action();
        }
        catch (TException error)
        {
            return error;
        }
        throw new Exception($"expected {typeof(TException).Name}, but nothing was thrown");
    }

    public static void Fails(ErrorCode code, string phrase, Action action)
    {
        LagwiseException error = Throws<LagwiseException>(action);
        That(error.Code == code && error.Message.Contains(phrase),
            $"{code} with \"{phrase}\", but got {error.Code}: {error.Message}");
    }
}
