# These loops are written for the vectoriser, which GCC holds back at -O2.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set_property(SOURCE convert.cpp geometry.cpp yuv.cpp TARGET_DIRECTORY tessera_objects
        APPEND PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math)
endif()
