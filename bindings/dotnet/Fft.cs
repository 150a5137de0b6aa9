namespace Lagwise;

/// <summary>T is float or double. Complex&lt;double&gt; has the layout of System.Numerics.Complex.</summary>
public readonly record struct Complex<T>(T Real, T Imaginary) where T : unmanaged;

/// <summary>Which direction is divided by the number of points, named as in NumPy.</summary>
public enum Norm { Backward, Ortho, Forward }

/// <summary>
/// Fourier transforms of batches of rows or images. T is float or double. Signals that are shorter than the transform
/// are padded with zeros, or cropped by the inverse.
/// </summary>
public sealed class Fft<T> : Plan where T : unmanaged
{
    /// <param name="size">The length of one transform, or (rows, columns).</param>
    public Fft(Device device, Shape size, Norm norm = Norm.Backward)
        : base(Checked(lagwise_fft_create(Device.HandleOf(device), ElementType.Of<T>(), size, norm, out var made), made))
    {
    }

    private Fft(PlanHandle handle) : base(handle) { }

    /// <summary>For complex signals.</summary>
    public Shape SpectrumShape(long items) => ShapeOf(items, realSignals: 0);

    /// <summary>For real signals: the last axis has n / 2 + 1 bins.</summary>
    public Shape HalfSpectrumShape(long items) => ShapeOf(items, realSignals: 1);

    public void Forward(ReadOnlyView<Complex<T>> signals, View<Complex<T>> spectra) =>
        Check(lagwise_fft_forward(Handle, signals.Operand, spectra.Operand));

    public void Forward(ReadOnlyView<T> signals, View<Complex<T>> spectra) =>
        Check(lagwise_fft_forward(Handle, signals.Operand, spectra.Operand));

    public void Inverse(ReadOnlyView<Complex<T>> spectra, View<Complex<T>> signals) =>
        Check(lagwise_fft_inverse(Handle, spectra.Operand, signals.Operand));

    public void Inverse(ReadOnlyView<Complex<T>> spectra, View<T> signals) =>
        Check(lagwise_fft_inverse(Handle, spectra.Operand, signals.Operand));

    /// <inheritdoc cref="Correlator{T}.On"/>
    public Fft<T> On(Device device) => new(HandleOn(device));

    public string Explain() => Explanation();

    private Shape ShapeOf(long items, int realSignals)
    {
        Check(lagwise_fft_shape(Handle, items, realSignals, out Shape shape));
        return shape;
    }
}
