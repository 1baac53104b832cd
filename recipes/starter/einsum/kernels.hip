// Tiled tensor kernels. Clang's builtins stand in for HIP's headers, so stock clang compiles this.

constexpr int TILE = 16;

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(TILE * TILE, TILE * TILE))) void

static __attribute__((device)) void synchronize() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// "bmk,bkn->bmn"
KERNEL einsum_matmul(int m, int n, int k, const float *a, const float *b, float *result) {
    __attribute__((shared)) float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = __builtin_amdgcn_workitem_id_x(), column = __builtin_amdgcn_workgroup_id_x() * TILE + x;
    const int y = __builtin_amdgcn_workitem_id_y(), row = __builtin_amdgcn_workgroup_id_y() * TILE + y;
    const long batch = __builtin_amdgcn_workgroup_id_z();
    float sum = 0;
    for (int start = 0; start < k; start += TILE) {
        a_tile[y][x] = row < m && start + x < k ? a[(batch * m + row) * k + start + x] : 0;
        b_tile[y][x] = column < n && start + y < k ? b[(batch * k + start + y) * n + column] : 0;
        synchronize();
        for (int i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
        synchronize();
    }
    if (row < m && column < n) result[(batch * m + row) * n + column] = sum;
}

// "mn->nm"
KERNEL einsum_transpose(int m, int n, const float *a, float *result) {
    // The extra column spreads a tile's column over the banks of local memory.
    __attribute__((shared)) float tile[TILE][TILE + 1];
    const int x = __builtin_amdgcn_workitem_id_x(), y = __builtin_amdgcn_workitem_id_y();
    const long left = __builtin_amdgcn_workgroup_id_x() * TILE, top = __builtin_amdgcn_workgroup_id_y() * TILE;
    if (top + y < m && left + x < n) tile[y][x] = a[(top + y) * n + left + x];
    synchronize();
    if (left + y < n && top + x < m) result[(left + y) * m + top + x] = tile[x][y];
}
