# The examples see only what any app sees.
find_package(OpenCV 4.12 REQUIRED COMPONENTS core imgproc imgcodecs)
find_package(Threads REQUIRED)

add_library(example_pictures STATIC picture.cpp)
target_link_libraries(example_pictures PUBLIC ncnn ${OpenCV_LIBS} Threads::Threads)

foreach(example squeezenet yolo)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE example_pictures)
endforeach()


add_executable(classify_c classify.c)
target_link_libraries(classify_c PRIVATE ncnn)
