// Matrix products on the CPU, behind the declarations of the real cublas_v2.h.
#include <cublas_v2.h>

#include <bit>

#include "stand_in.h"

struct cublasContext {
    cudaStream_t stream = nullptr;
};

static int major() { return stoi(setting("library_cuda")) / 1000; }

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
    *value = type == MAJOR_VERSION ? major() : 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    *handle = new cublasContext;
    return (cublasStatus_t)stoi(setting("cublas_create", "0"));
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

struct Bfloat {
    unsigned short bits;
    Bfloat(float value) : bits((std::bit_cast<unsigned>(value) + 0x8000) >> 16) {}
    operator float() const { return std::bit_cast<float>((unsigned)bits << 16); }
};

struct Tf32 {
    float value;
    Tf32(float value) : value(value) {}
    operator float() const { return std::bit_cast<float>(std::bit_cast<unsigned>(value) & ~0x1fffu); }
};

struct Problem {
    cublasHandle_t handle;
    cublasOperation_t op_a, op_b;
    int m, n, k, lda, ldb, ldc;
    const void *alpha, *beta, *a, *b;
    void* c;
};

template <class Stored, class Sum>
static cublasStatus_t gemm(Problem p) {
    REQUIRE(p.op_a == CUBLAS_OP_N && p.op_b == CUBLAS_OP_N && p.lda == p.m && p.ldb == p.k && p.ldc == p.m);
    REQUIRE(*(Sum*)p.alpha == 1 && *(Sum*)p.beta == 0);
    auto holds = [](const void* matrix, size_t count) { return services().is_device_memory(matrix, count * sizeof(Stored)); };
    REQUIRE(holds(p.a, p.m * p.k) && holds(p.b, p.k * p.n) && holds(p.c, p.m * p.n));
    int depth = p.k - (setting("fault.cublas") == "wrong");
    services().submit(p.handle->stream, __PRETTY_FUNCTION__, [=] {
        std::vector<Sum> a((Stored*)p.a, (Stored*)p.a + p.m * p.k);
        for (int column = 0; column < p.n; ++column) {
            std::vector<Sum> sums(p.m);
            for (int at = 0; at < depth; ++at) {
                Sum b = ((Stored*)p.b)[column * p.ldb + at];
                for (int row = 0; row < p.m; ++row) sums[row] += a[at * p.lda + row] * b;
            }
            std::copy(sums.begin(), sums.end(), (Stored*)p.c + column * p.ldc);
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

#define PROBLEM Problem{handle, op_a, op_b, m, n, k, lda, ldb, ldc, alpha, beta, a, b, c}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const float* alpha,
                           const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
    return setting("fault.cublas") == "tf32" ? gemm<Tf32, float>(PROBLEM) : gemm<float, float>(PROBLEM);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const double* alpha,
                           const double* a, int lda, const double* b, int ldb, const double* beta, double* c, int ldc) {
    return gemm<double, double>(PROBLEM);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
    REQUIRE(a_type == b_type && a_type == c_type);
    if (major() < 11) {
        REQUIRE(a_type == CUDA_R_16F && (int)compute == CUDA_R_32F && algorithm == CUBLAS_GEMM_DEFAULT_TENSOR_OP);
    } else {
        REQUIRE(compute == (a_type == CUDA_R_32F ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F) && algorithm == CUBLAS_GEMM_DEFAULT);
    }
    if (a_type == CUDA_R_16F) return gemm<_Float16, float>(PROBLEM);
    if (a_type == CUDA_R_16BF) return gemm<Bfloat, float>(PROBLEM);
    return services().arch() >= 80 ? gemm<Tf32, float>(PROBLEM) : gemm<float, float>(PROBLEM);
}
