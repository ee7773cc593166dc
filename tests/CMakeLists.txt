find_package(GTest REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)

# One test program for each folder, named after it.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)

add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE TEST_CACHE_FOLDER="${PROJECT_BINARY_DIR}/cache")
target_compile_definitions(test_support PUBLIC SHARED_FOLDER="${PROJECT_SOURCE_DIR}/../shared")
target_link_libraries(test_support PUBLIC tessera_internal GTest::gmock PRIVATE SPIRV-Tools)

foreach(suite IN LISTS suites)
    file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
    add_executable(${suite}_tests ${sources})
    target_link_libraries(${suite}_tests PRIVATE test_support)
    # Optimising test bodies only costs build time.
    target_compile_options(${suite}_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
    add_test(NAME ${suite} COMMAND ${suite}_tests)
endforeach()
target_compile_definitions(layers_tests PRIVATE LAYER_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/layers")

# Lavapipe's subgroups have 4, 8 or 16 lanes by this width; the other tests get 8. Other drivers ignore it.
set_property(TEST vulkan PROPERTY ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=256)
foreach(width 128 512)
    add_test(NAME vulkan_at_${width}_bits
        COMMAND vulkan_tests --gtest_filter=Loops/*:*Reduce*/default:*Attention/default:*Convolution/default)
    set_property(TEST vulkan_at_${width}_bits PROPERTY ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=${width})
endforeach()

find_package(VulkanHeaders CONFIG REQUIRED)
target_link_libraries(gpu_tests PRIVATE Vulkan::Headers)
# Most phones bind buffers through descriptors.
add_test(NAME gpu_with_descriptors COMMAND gpu_tests --gtest_filter=KvCache.Two*:Resident.AReplay*:Resident.AnApps*)
set_property(TEST gpu_with_descriptors PROPERTY ENVIRONMENT TESSERA_DEVICE_MASK=no_addresses,no_matrices)
if(TARGET upscaler)
    target_sources(gpu_tests PRIVATE gpu/examples/upscaler_test.cpp)
    target_link_libraries(gpu_tests PRIVATE upscaler)
endif()

add_subdirectory(package)
add_subdirectory(fuzz)

# Folders of pytest files, which use the programs and the Python package as people do.
if(TESSERA_BUILD_PROGRAMS AND TESSERA_BUILD_PYTHON)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
    list(TRANSFORM suites REPLACE "/.*" "")
    list(REMOVE_DUPLICATES suites)
    foreach(suite IN LISTS suites)
        add_test(NAME ${suite}
            COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
        set_property(TEST ${suite} PROPERTY ENVIRONMENT_MODIFICATION
            PATH=path_list_prepend:$<TARGET_FILE_DIR:tessera> PYTHONPATH=set:${PROJECT_BINARY_DIR}/python)
    endforeach()
endif()
