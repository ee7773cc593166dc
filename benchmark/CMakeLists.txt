add_executable(benchncnn benchncnn.cpp benchncnn_arguments.cpp case_files.cpp)
target_link_libraries(benchncnn PRIVATE tessera_harness)

add_executable(bench_bindings bindings.cpp)
target_link_libraries(bench_bindings PRIVATE tessera_harness)

add_executable(bench_pixels pixels.cpp)
target_link_libraries(bench_pixels PRIVATE ncnn)
