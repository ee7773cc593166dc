if(NOT NCNN_INSTALL_SDK OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    return()
endif()

set(shared ${PROJECT_SOURCE_DIR}/../shared)
set(check ${CMAKE_CURRENT_SOURCE_DIR}/check_route.sh)
add_test(NAME package_installed COMMAND ${check} installed ${PROJECT_BINARY_DIR} ${shared}/tools/client.cpp)
set_tests_properties(package_installed PROPERTIES FIXTURES_SETUP client RESOURCE_LOCK install)
if(NCNN_SHARED_LIB)
    add_test(NAME package_archive COMMAND ${check} archive ${PROJECT_BINARY_DIR})
    set_tests_properties(package_archive PROPERTIES RESOURCE_LOCK install)
endif()

foreach(mode cpu gpu-fp32 gpu)
    add_test(NAME real_models_${mode} COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/real_models.py
        ${PROJECT_BINARY_DIR}/package/installed/app/client ${shared}/models/real ${mode})
    set_tests_properties(real_models_${mode} PROPERTIES FIXTURES_REQUIRED client SKIP_RETURN_CODE 77)
endforeach()
