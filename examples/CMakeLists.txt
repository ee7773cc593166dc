# The examples see only what any app sees.
find_package(OpenCV 4.12 REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(example_pictures STATIC picture.cpp)
target_link_libraries(example_pictures PUBLIC ncnn ${OpenCV_LIBS} Threads::Threads)

foreach(example squeezenet yolo)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE example_pictures)
endforeach()

add_executable(ppocrv5 ppocrv5/main.cpp ppocrv5/detect.cpp ppocrv5/recognise.cpp)
target_link_libraries(ppocrv5 PRIVATE example_pictures CLI11::CLI11 nlohmann_json::nlohmann_json)
set_property(SOURCE ppocrv5/main.cpp PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

add_executable(classify_c classify.c)
target_link_libraries(classify_c PRIVATE ncnn)

add_subdirectory(vulkan)
