set(Python_FIND_STRATEGY LOCATION)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The package is whole in the build folder too, for PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tessera)
foreach(file __init__.py model.py py.typed)
    configure_file(tessera/${file} ${package}/${file} COPYONLY)
endforeach()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_DOMAIN tessera NB_SUPPRESS_WARNINGS ${native_sources})
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(_native PRIVATE TESSERA_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE tessera_internal)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # With no ncnn symbol exported, it can be loaded beside ncnn's own module.
    target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
endif()
nanobind_add_stub(python_package MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} DEPENDS _native)

if(SKBUILD)
    install(TARGETS _native DESTINATION tessera COMPONENT python)
    install(FILES ${package}/_native.pyi DESTINATION tessera COMPONENT python)
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
        find_library(VULKAN_LOADER vulkan NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
        install(CODE "
            set(library \"$<TARGET_FILE:_native>\")
            set(loader \"${VULKAN_LOADER}\")
            set(destination \"\${CMAKE_INSTALL_PREFIX}/tessera/lib\")" COMPONENT python)
        install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/carry_libraries.cmake COMPONENT python)
    endif()
endif()
