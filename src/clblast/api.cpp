// Defines every routine of CLBlast's C and C++ APIs that the C files do not. A C++ routine for
// float calls the C routine that serves it, and all others are refused or go to the real CLBlast.
// list_routines.cmake takes their names and parameters from CLBlast's headers.
#include "clblast/unserved.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast.h>
#include <clblast_c.h>

#include <complex>
#include <type_traits>

namespace {

// This is the C routine that serves a C++ routine, if there is one.
template <auto routine> constexpr auto c_routine = nullptr;

#define SERVED(cpp_name, c_name)                                                                   \
    template <> constexpr auto c_routine<clblast::cpp_name<float>> = c_name;

SERVED(Swap, CLBlastSswap)
SERVED(Scal, CLBlastSscal)
SERVED(Copy, CLBlastScopy)
SERVED(Axpy, CLBlastSaxpy)
SERVED(Rot, CLBlastSrot)
SERVED(Dot, CLBlastSdot)
SERVED(Nrm2, CLBlastSnrm2)
SERVED(Asum, CLBlastSasum)
SERVED(Sum, CLBlastSsum)
SERVED(Amax, CLBlastiSamax)
SERVED(Amin, CLBlastiSamin)
SERVED(Max, CLBlastiSmax)
SERVED(Min, CLBlastiSmin)
SERVED(Gemv, CLBlastSgemv)
SERVED(Gbmv, CLBlastSgbmv)
SERVED(Symv, CLBlastSsymv)
SERVED(Sbmv, CLBlastSsbmv)
SERVED(Spmv, CLBlastSspmv)
SERVED(Trmv, CLBlastStrmv)
SERVED(Tbmv, CLBlastStbmv)
SERVED(Tpmv, CLBlastStpmv)
SERVED(Trsv, CLBlastStrsv)
SERVED(Tpsv, CLBlastStpsv)
SERVED(Ger, CLBlastSger)
SERVED(Syr, CLBlastSsyr)
SERVED(Spr, CLBlastSspr)
SERVED(Syr2, CLBlastSsyr2)
SERVED(Spr2, CLBlastSspr2)
SERVED(Gemm, CLBlastSgemmWithTempBuffer)
SERVED(Symm, CLBlastSsymm)
SERVED(Syrk, CLBlastSsyrk)
SERVED(Syr2k, CLBlastSsyr2k)
SERVED(Trmm, CLBlastStrmm)
SERVED(Trsm, CLBlastStrsm)
SERVED(Had, CLBlastShad)
SERVED(Omatcopy, CLBlastSomatcopy)
SERVED(Im2col, CLBlastSim2col)
SERVED(Col2im, CLBlastScol2im)
SERVED(Convgemm, CLBlastSconvgemm)
SERVED(AxpyBatched, CLBlastSaxpyBatched)
SERVED(GemmBatched, CLBlastSgemmBatched)
SERVED(GemmStridedBatched, CLBlastSgemmStridedBatched)
SERVED(GemmTempBufferSize, CLBlastSGemmTempBufferSize)

// The enumerations of both APIs have the same values. Where C++ takes a reference, C takes a
// pointer.
template <typename To, typename From> To to_c(From &argument) {
    if constexpr (std::is_pointer_v<To> && !std::is_pointer_v<From>)
        return &argument;
    else
        return static_cast<To>(argument);
}

template <typename... Parameters, typename... Arguments>
clblast::StatusCode call_c(CLBlastStatusCode (*routine)(Parameters...), Arguments &...arguments) {
    return static_cast<clblast::StatusCode>(routine(to_c<Parameters>(arguments)...));
}

template <auto own, typename... Arguments>
auto call(const char *name, const char *type, Arguments &...arguments) {
    if constexpr (std::is_null_pointer_v<decltype(c_routine<own>)>) {
        using Status = decltype(own(arguments...));
        static unserved_routine routine;
        auto *real =
            sb_find_real_routine(&routine, name, type, reinterpret_cast<any_function *>(own));
        return real ? reinterpret_cast<decltype(own)>(real)(arguments...)
                    : static_cast<Status>(CLBlastNotImplemented);
    } else {
        return call_c(c_routine<own>, arguments...);
    }
}

using complex_float = std::complex<float>;
using complex_double = std::complex<double>;

template <typename T> constexpr const char *type_name = nullptr;
template <> constexpr const char *type_name<cl_half> = "half";
template <> constexpr const char *type_name<float> = "float";
template <> constexpr const char *type_name<double> = "double";
template <> constexpr const char *type_name<complex_float> = "std::complex<float>";
template <> constexpr const char *type_name<complex_double> = "std::complex<double>";

} // namespace

#define C_ROUTINE(name, parameters, ...)                                                           \
    CLBlastStatusCode name parameters {                                                            \
        return call<name>(#name, nullptr, __VA_ARGS__);                                            \
    }

// CLBlast lacks some of these instances, such as a complex Dot. No program calls those.
#define TEMPLATE_OF_T(name, parameters, ...)                                                       \
    namespace clblast {                                                                            \
    template <typename T> StatusCode name parameters {                                             \
        return call<name<T>>(#name, type_name<T>, __VA_ARGS__);                                    \
    }                                                                                              \
    template decltype(name<cl_half>) name<cl_half>;                                                \
    template decltype(name<float>) name<float>;                                                    \
    template decltype(name<double>) name<double>;                                                  \
    template decltype(name<complex_float>) name<complex_float>;                                    \
    template decltype(name<complex_double>) name<complex_double>;                                  \
    }

// T is a complex type, and U is its real type.
#define TEMPLATE_OF_T_AND_U(name, parameters, ...)                                                 \
    namespace clblast {                                                                            \
    template <typename T, typename U> StatusCode name parameters {                                 \
        return call<name<T, U>>(#name, type_name<T>, __VA_ARGS__);                                 \
    }                                                                                              \
    template decltype(name<complex_float, float>) name<complex_float, float>;                      \
    template decltype(name<complex_double, double>) name<complex_double, double>;                  \
    }

#include "clblast_routines.inc"
