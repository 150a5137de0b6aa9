namespace Lagwise;

/// <summary>What goes beside the row 1 2 3, as in numpy.pad.</summary>
public enum Fill
{
    /// <summary>0 0 | 1 2 3 | 0 0</summary>
    Zero = 0,
    /// <summary>2 3 | 1 2 3 | 1 2</summary>
    Wrap = 2,
    /// <summary>1 1 | 1 2 3 | 3 3</summary>
    Edge,
    /// <summary>3 2 | 1 2 3 | 2 1</summary>
    Reflect,
}

/// <summary>Elements on each side of one axis.</summary>
public readonly record struct Width(long Before, long After);

[Flags]
public enum MultiplyOptions
{
    None = 0,
    /// <summary>Takes the conjugate of the second factor.</summary>
    Conjugate = 1,
    /// <summary>Adds the product to what the result holds.</summary>
    Accumulate = 2,
}

/// <summary>Says where work runs. What was made with a device may outlive it.</summary>
public sealed class Device : IDisposable
{
    private const int ConstantFill = 1;

    private readonly DeviceHandle handle;

    internal Device(int status, DeviceHandle made)
    {
        Check(status);
        handle = made;
        Check(lagwise_device_name(handle, out nint name));
        Name = Text(name);
        Check(lagwise_device_threads(handle, out int threads));
        Threads = threads;
    }

    /// <summary>Up to that many cores. 0 takes all.</summary>
    public static Device Cpu(int threads = 0) => new(lagwise_device_cpu(threads, out var made), made);

    /// <summary>One NVIDIA GPU, with work ordered by a cudaStream_t. Throws if it is unusable.</summary>
    public static Device Cuda(int ordinal = 0, nint stream = 0, int threads = 0) =>
        new(lagwise_device_cuda(ordinal, stream, threads, out var made), made);

    /// <summary>The defining sums in float64: slow, and meant for checking results.</summary>
    public static Device Reference() => new(lagwise_device_reference(out var made), made);

    /// <summary>The number of usable GPUs.</summary>
    public static int CudaCount
    {
        get
        {
            Check(lagwise_cuda_count(out int count));
            return count;
        }
    }

    public static string LibraryVersion => Text(lagwise_version());

    public string Name { get; }
    public int Threads { get; }

    /// <summary>Waits for the work queued on this device's stream.</summary>
    public void Synchronize() => Check(lagwise_device_synchronize(handle));

    /// <summary>Between views of one shape, in any memory.</summary>
    public void Copy<T>(ReadOnlyView<T> source, View<T> target) where T : unmanaged =>
        Check(lagwise_copy(handle, source.Operand, target.Operand));

    /// <summary>Copies each item into a larger one. There is a width for each axis after the batch.</summary>
    public void Pad<T>(ReadOnlyView<T> source, View<T> target, ReadOnlySpan<Width> widths, Fill fill = Fill.Zero)
        where T : unmanaged =>
        Check(lagwise_pad(handle, source.Operand, target.Operand, widths, (nuint)widths.Length, (int)fill, default));

    /// <summary>The same, with a constant in the margins.</summary>
    public void PadWith<T>(ReadOnlyView<T> source, View<T> target, ReadOnlySpan<Width> widths, T constant)
        where T : unmanaged =>
        Check(lagwise_pad(handle, source.Operand, target.Operand, widths, (nuint)widths.Length, ConstantFill,
            Operand.Of(new ReadOnlySpan<T>(in constant), 1)));

    /// <summary>Leaves out those widths on each side.</summary>
    public void Crop<T>(ReadOnlyView<T> source, View<T> target, ReadOnlySpan<Width> widths) where T : unmanaged =>
        Check(lagwise_crop(handle, source.Operand, target.Operand, widths, (nuint)widths.Length));

    /// <summary>result = a b, for views of rank 1 to 3 that broadcast. The result may be a factor.</summary>
    public void Multiply<T>(ReadOnlyView<Complex<T>> a, ReadOnlyView<Complex<T>> b, View<Complex<T>> result,
        MultiplyOptions options = MultiplyOptions.None) where T : unmanaged =>
        Check(lagwise_multiply(handle, a.Operand, b.Operand, result.Operand, options));

    public override string ToString() => Name;

    public void Dispose() => handle.Dispose();

    internal static DeviceHandle HandleOf(Device device) =>
        (device ?? throw new ArgumentNullException(nameof(device))).handle;
}
