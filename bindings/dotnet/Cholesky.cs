namespace Lagwise;

/// <summary>The half of a matrix to read. Lower is row >= column. Both refuses a matrix that is not symmetric.</summary>
public enum Triangle { Both, Lower, Upper }

/// <summary>Whether a matrix that cannot be factored throws, or only shows in the status.</summary>
public enum OnFailure { Throw, Report }

/// <summary>
/// The factors A = L L^T of [n, n], [B, n, n] or ragged matrices. T is float or double, or a Complex for Hermitian
/// matrices, A = L L^H. Refactor must not run beside another call.
/// </summary>
public sealed class Cholesky<T> : Plan where T : unmanaged
{
    private readonly bool isRagged;

    public Cholesky(Device device, ReadOnlyView<T> matrices, Triangle triangle = Triangle.Both,
        OnFailure onFailure = OnFailure.Throw)
        : base(Checked(lagwise_cholesky_create(
            Device.HandleOf(device), matrices.Operand, new(triangle, onFailure), out var made), made))
    {
    }

    public Cholesky(Device device, Ragged<T> matrices, Triangle triangle = Triangle.Both,
        OnFailure onFailure = OnFailure.Throw)
        : base(Checked(lagwise_cholesky_create_ragged(
            Device.HandleOf(device), Ragged<T>.HandleOf(matrices), new(triangle, onFailure), out var made), made)) =>
        isRagged = true;

    /// <summary>Factors other matrices of the same shape into the same memory.</summary>
    public void Refactor(ReadOnlyView<T> matrices) => Check(lagwise_cholesky_refactor(Handle, matrices.Operand));

    public void Refactor(Ragged<T> matrices) =>
        Check(lagwise_cholesky_refactor_ragged(Handle, Ragged<T>.HandleOf(matrices)));

    /// <summary>Solves A x = b, where b has a vector or a matrix for each A. x may be b.</summary>
    public void Solve(ReadOnlyView<T> b, View<T> x) => Check(lagwise_cholesky_solve(Handle, b.Operand, x.Operand));

    public void Solve(Ragged<T> b, Ragged<T> x) =>
        Check(lagwise_cholesky_solve_ragged(Handle, Ragged<T>.HandleOf(b), Ragged<T>.HandleOf(x)));

    /// <summary>Copies out the factors, in the shape of the matrices. Ragged ones come row after row.</summary>
    public void Lower(View<T> lower) => Check(
        isRagged ? lagwise_cholesky_lower_ragged(Handle, lower.Operand) : lagwise_cholesky_lower(Handle, lower.Operand));

    /// <summary>
    /// For each matrix: 0, the order of its first leading minor that is not positive definite, or -1 if it is not
    /// symmetric.
    /// </summary>
    public void Status(View<int> statuses) => Check(lagwise_cholesky_status(Handle, statuses.Operand));

    /// <summary>The natural logarithm of each determinant.</summary>
    public void LogDet(View<T> logDets) => Check(lagwise_cholesky_logdet(Handle, logDets.Operand));

    /// <summary>The same for complex matrices, where TReal is the type of their parts.</summary>
    public void LogDet<TReal>(View<TReal> logDets) where TReal : unmanaged =>
        Check(lagwise_cholesky_logdet(Handle, logDets.Operand));

    /// <summary>|A - L L^T| / (n eps |A|) for each matrix. A right factor gives less than 30.</summary>
    public void Residual(ReadOnlyView<T> matrices, View<T> residuals) =>
        Check(lagwise_cholesky_residual(Handle, matrices.Operand, residuals.Operand));

    public void Residual(Ragged<T> matrices, View<T> residuals) =>
        Check(lagwise_cholesky_residual_ragged(Handle, Ragged<T>.HandleOf(matrices), residuals.Operand));

    /// <summary>The same for complex matrices, where TReal is the type of their parts.</summary>
    public void Residual<TReal>(ReadOnlyView<T> matrices, View<TReal> residuals) where TReal : unmanaged =>
        Check(lagwise_cholesky_residual(Handle, matrices.Operand, residuals.Operand));

    public void Residual<TReal>(Ragged<T> matrices, View<TReal> residuals) where TReal : unmanaged =>
        Check(lagwise_cholesky_residual_ragged(Handle, Ragged<T>.HandleOf(matrices), residuals.Operand));
}
