# The library that apps link, and its installation.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(header_destination ${CMAKE_INSTALL_INCLUDEDIR}/ncnn)
if(NCNN_SHARED_LIB)
    add_library(ncnn SHARED)
    set_target_properties(ncnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
    if(WIN32)
        target_compile_definitions(tessera_objects PRIVATE TESSERA_BUILDING_DLL)
        target_compile_definitions(ncnn INTERFACE TESSERA_USING_DLL)
    elseif(NOT APPLE)
        # Hidden visibility does not cover the standard library's templates.
        target_link_options(ncnn PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
    endif()
else()
    add_library(ncnn STATIC)
    target_link_libraries(ncnn INTERFACE ${CMAKE_DL_LIBS}
        "$<INSTALL_INTERFACE:glslang::glslang;glslang::glslang-default-resource-limits>"
        "$<INSTALL_INTERFACE:$<LINK_ONLY:OpenMP::OpenMP_CXX>;Threads::Threads>")
endif()
set_target_properties(ncnn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(ncnn PRIVATE $<BUILD_INTERFACE:tessera_objects>)
target_include_directories(ncnn INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/api> $<INSTALL_INTERFACE:${header_destination}>)
target_compile_features(ncnn INTERFACE cxx_std_11)

if(NOT NCNN_INSTALL_SDK)
    return()
endif()

# Libraries that the system does not provide are carried in a folder of their own.
set(carried ${CMAKE_INSTALL_LIBDIR}/tessera)
if(NCNN_SHARED_LIB AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
    set_target_properties(ncnn PROPERTIES INSTALL_RPATH $ORIGIN/tessera)
    find_library(VULKAN_LOADER vulkan NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH)
    install(CODE "
        set(library \"$<TARGET_FILE:ncnn>\")
        set(loader \"${VULKAN_LOADER}\")
        set(destination \"\${CMAKE_INSTALL_PREFIX}/${carried}\")")
    install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/carry_libraries.cmake)
endif()

install(TARGETS ncnn EXPORT ncnn)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/*.h)
list(FILTER headers EXCLUDE REGEX "_access\\.h$")
install(FILES ${headers} DESTINATION ${header_destination})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tessera)

# Apps ask for a version of ncnn's API.
file(STRINGS ${PROJECT_SOURCE_DIR}/src/api/platform.h version_line REGEX "define NCNN_VERSION_STRING")
string(REGEX MATCH "[0-9.]+" api_version "${version_line}")
configure_file(${CMAKE_CURRENT_LIST_DIR}/ncnnConfig.cmake.in ncnnConfig.cmake @ONLY)
write_basic_package_version_file(ncnnConfigVersion.cmake VERSION ${api_version} COMPATIBILITY AnyNewerVersion)
install(EXPORT ncnn DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ncnn)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ncnnConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/ncnnConfigVersion.cmake
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ncnn)

file(RELATIVE_PATH libdir_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/ncnn)
configure_file(${CMAKE_CURRENT_LIST_DIR}/ncnn.pc.in ncnn.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ncnn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_NAME tessera)
    include(CPack)
endif()
