find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(tessera_harness STATIC ${harness_sources})
target_include_directories(tessera_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tessera_harness PUBLIC tessera_internal PRIVATE nlohmann_json::nlohmann_json)

file(GLOB tool_sources CONFIGURE_DEPENDS tessera/*.cpp)
add_executable(tessera ${tool_sources})
target_link_libraries(tessera PRIVATE tessera_harness CLI11::CLI11)
set_property(SOURCE tessera/main.cpp PROPERTY COMPILE_DEFINITIONS TESSERA_VERSION="${PROJECT_VERSION}")

# Optimising the header-only libraries would only cost build time.
set_property(SOURCE tessera/main.cpp harness/report.cpp PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
