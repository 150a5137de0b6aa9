using System.Buffers;

namespace Lagwise;

/// <summary>Zeros in a device's memory, outside the managed heap. It converts to a view of the whole.</summary>
public sealed class DeviceBuffer<T> : IDisposable where T : unmanaged
{
    private readonly BufferHandle handle;
    private readonly NativeArray array;

    /// <param name="pinned">Takes host memory that the device copies at the speed of its link.</param>
    public DeviceBuffer(Device device, Shape shape, bool pinned = false) => Check(lagwise_buffer_create(
        Device.HandleOf(device), pinned ? 1 : 0, ElementType.Of<T>(), shape, out handle, out array));

    public Shape Shape => array.Shape;
    public bool IsOnHost => array.Memory == 0;
    public View<T> View => new(new Operand(handle, array));

    /// <summary>Lends the elements of a buffer on the host. They cannot be freed until the action returns.</summary>
    public unsafe void Access<TState>(TState state, SpanAction<T, TState> action)
    {
        if (!IsOnHost || Shape.Size > int.MaxValue)
        {
            throw new LagwiseException(ErrorCode.InvalidArgument,
                "a span holds fewer than 2^31 elements, all on the host; use Device.Copy for this buffer");
        }
        bool held = false;
        handle.DangerousAddRef(ref held);
        try
        {
            action(new Span<T>((void*)array.Data, (int)Shape.Size), state);
        }
        finally
        {
            handle.DangerousRelease();
        }
    }

    public static implicit operator View<T>(DeviceBuffer<T> buffer) => buffer.View;
    public static implicit operator ReadOnlyView<T>(DeviceBuffer<T> buffer) => buffer.View;

    public void Dispose() => handle.Dispose();
}
