# Each shader becomes a string literal, for `#include "NAME.comp.h"`.
foreach(shader from_pixels.comp to_pixels.comp snake.comp)
    file(READ ${shader} source)
    file(CONFIGURE OUTPUT ${shader}.h CONTENT "R\"glsl(@source@)glsl\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shader})
endforeach()
include_directories(.. ${CMAKE_CURRENT_BINARY_DIR})

# The tests link this too, with their own copy of the library.
add_library(upscaler STATIC upscaler.cpp)
target_include_directories(upscaler PUBLIC . $<TARGET_PROPERTY:ncnn,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(upscale upscale.cpp)
target_link_libraries(upscale PRIVATE upscaler example_pictures)

add_executable(custom_layer custom_layer.cpp)
target_link_libraries(custom_layer PRIVATE ncnn)
