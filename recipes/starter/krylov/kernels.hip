// The steps of conjugate gradients. Clang's builtins stand in for HIP's headers, so stock clang compiles this.

constexpr int BLOCK = 256;

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(BLOCK, BLOCK))) void
#define DEVICE static __attribute__((device))

DEVICE int lane() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int block() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE int item() { return block() * BLOCK + lane(); }

DEVICE void synchronize() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// y = A x, a row for each work item.
KERNEL krylov_spmv(int rows, const int *row_start, const int *column, const double *value, const double *x, double *y) {
    const int row = item();
    if (row >= rows) return;
    double sum = 0;
    for (int at = row_start[row]; at < row_start[row + 1]; at++) sum += value[at] * x[column[at]];
    y[row] = sum;
}

// y = alpha x + beta y
KERNEL krylov_axpby(int n, double alpha, const double *x, double beta, double *y) {
    const int i = item();
    if (i < n) y[i] = alpha * x[i] + beta * y[i];
}

// Each block's share of the dot product of x and y.
KERNEL krylov_dot(int n, const double *x, const double *y, double *block_sums) {
    __attribute__((shared)) double sums[BLOCK];
    const int i = item();
    sums[lane()] = i < n ? x[i] * y[i] : 0;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        synchronize();
        if (lane() < half) sums[lane()] += sums[lane() + half];
    }
    if (lane() == 0) block_sums[block()] = sums[0];
}
