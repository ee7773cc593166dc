find_package(Threads REQUIRED)

# Everything in the library. Tests and tools link these objects, since they reach past the public API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tessera_objects OBJECT ${sources})
target_include_directories(tessera_objects PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tessera_objects PUBLIC Threads::Threads)
set_target_properties(tessera_objects PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

include(${PROJECT_SOURCE_DIR}/cmake/gpu.cmake)
add_subdirectory(api/pixel)
add_subdirectory(layer/cpu)

include(${PROJECT_SOURCE_DIR}/cmake/package.cmake)

add_library(tessera_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(tessera_internal PUBLIC tessera_objects)
