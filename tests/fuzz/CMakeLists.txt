# Beyond the folder's own files, the targets need their corpus, and a heap that refuses large blocks.
set(heap ../memory/faulty_heap.cpp)
target_sources(fuzz_tests PRIVATE ${heap})
target_compile_definitions(fuzz_tests PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(TESSERA_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzz libfuzzer/main.cpp mutations.cpp small_run.cpp targets.cpp ${heap})
    target_compile_definitions(fuzz PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
    target_include_directories(fuzz PRIVATE ..)
    target_link_libraries(fuzz PRIVATE tessera_internal -fsanitize=fuzzer)
endif()
