find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(tessera_objects PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> OpenMP::OpenMP_CXX)

function(tessera_kernel_property property values)
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY tessera_objects APPEND PROPERTY ${property} ${values})
endfunction()

# Each build of the inner loops renames Eigen's namespace, so that the linker mixes its code neither with the other
# build's nor with an application's own Eigen.
set(portable vector_kernels.cpp)
set(avx2 vector_kernels_avx2.cpp)
tessera_kernel_property(COMPILE_DEFINITIONS "EIGEN_DONT_PARALLELIZE;EIGEN_NO_DEBUG" ${portable} ${avx2})
tessera_kernel_property(COMPILE_DEFINITIONS Eigen=TesseraEigen ${portable})
tessera_kernel_property(COMPILE_DEFINITIONS Eigen=TesseraEigenAvx2 ${avx2})
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" AND NOT MSVC)
    tessera_kernel_property(COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math" ${portable} ${avx2})
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
        tessera_kernel_property(COMPILE_DEFINITIONS TESSERA_AVX2_KERNELS ${portable} ${avx2})
        tessera_kernel_property(COMPILE_OPTIONS "-mavx2;-mfma;-ffp-contract=fast" ${avx2})
    endif()
endif()
