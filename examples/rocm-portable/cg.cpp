// Solves a one-dimensional Poisson problem whose solution is all ones, by conjugate gradients.
#include <cstdio>
#include <vector>

#include <rocalution/rocalution.hpp>

using namespace rocalution;

static double solve(int size) {
    std::vector<int> row_starts{0}, columns;
    std::vector<double> values;
    for (int row = 0; row < size; ++row) {
        for (int column = row - 1; column <= row + 1; ++column) {
            if (column >= 0 && column < size) {
                columns.push_back(column);
                values.push_back(column == row ? 2 : -1);
            }
        }
        row_starts.push_back(columns.size());
    }
    LocalMatrix<double> matrix;
    matrix.AllocateCSR("Poisson", values.size(), size, size);
    matrix.CopyFromCSR(row_starts.data(), columns.data(), values.data());
    matrix.MoveToAccelerator();

    LocalVector<double> ones, right_side, solution;
    for (auto *vector : {&ones, &right_side, &solution}) {
        vector->Allocate("vector", size);
        vector->MoveToAccelerator();
    }
    ones.Ones();
    matrix.Apply(ones, &right_side);

    CG<LocalMatrix<double>, LocalVector<double>, double> solver;
    solver.SetOperator(matrix);
    solver.Init(1e-12, 1e-12, 1e8, size);
    solver.Build();
    solver.Verbose(0);
    solver.Solve(right_side, &solution);

    solution.AddScale(ones, -1);
    double error = solution.Norm();
    std::printf("%d unknowns, %d iterations, error %.1e\n", size, solver.GetIterationCount(), error);
    return error;
}

int main() {
    init_rocalution();
    bool converged = solve(1000) < 1e-6;
    stop_rocalution();
    std::puts(converged ? "converged" : "failed");
    return converged ? 0 : 1;
}
