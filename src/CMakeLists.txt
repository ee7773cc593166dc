find_package(Threads REQUIRED)

# Everything in the library. Tests and tools link these objects, since they reach past the public API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tessera_objects OBJECT ${sources})
target_include_directories(tessera_objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tessera_objects PUBLIC Threads::Threads)

include(${PROJECT_SOURCE_DIR}/cmake/gpu.cmake)
add_subdirectory(layer/cpu)

add_library(tessera_internal STATIC)
target_link_libraries(tessera_internal PUBLIC tessera_objects)
