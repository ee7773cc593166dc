# What src/gpu adds to the library: its dependencies, and the embedded shaders.
find_package(VulkanHeaders 1.4 CONFIG REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(tessera_objects SYSTEM PRIVATE ${VMA_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(tessera_objects PRIVATE
    Vulkan::Headers glslang::glslang glslang::glslang-default-resource-limits ${CMAKE_DL_LIBS})

set(shader_folder ${PROJECT_SOURCE_DIR}/src/layer/vulkan/shader)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/embed_shaders.cmake)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_shaders.cpp)
file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${shader_folder}/*)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${shader_folder} -DOUTPUT=${embedded} -P ${embed_script}
    DEPENDS ${shaders} ${embed_script}
    COMMENT "Embedding shaders"
    VERBATIM)
target_sources(tessera_objects PRIVATE ${embedded})

# glslang has no type information for the sanitizer to check.
if(TESSERA_SANITIZE)
    set_property(SOURCE gpu/compiler.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=vptr)
endif()
