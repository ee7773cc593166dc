add_executable(benchncnn benchncnn.cpp benchncnn_arguments.cpp case_files.cpp)
target_link_libraries(benchncnn PRIVATE tessera_harness)

add_executable(benchncnn_llm llm/main.cpp llm/decoder.cpp llm/models.cpp benchncnn_arguments.cpp)
target_link_libraries(benchncnn_llm PRIVATE tessera_harness)

add_executable(bench_bindings bindings.cpp)
target_link_libraries(bench_bindings PRIVATE tessera_harness)

add_executable(bench_vkmat vkmat.cpp)
target_link_libraries(bench_vkmat PRIVATE tessera_harness)

add_executable(bench_pixels pixels.cpp)
target_link_libraries(bench_pixels PRIVATE ncnn)

find_package(CLI11 CONFIG REQUIRED)
add_executable(bench_matmul matmul.cpp)
target_link_libraries(bench_matmul PRIVATE tessera_harness CLI11::CLI11)
target_compile_options(bench_matmul PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

add_subdirectory(reliability)

add_executable(bench_layers layers.cpp layers_cases.cpp)
target_link_libraries(bench_layers PRIVATE tessera_harness)
target_compile_options(bench_layers PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
