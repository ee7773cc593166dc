# Run while installing: copies to `destination` what `library` needs from outside the system's folders, and the Vulkan
# `loader` if one was found there. The C and C++ run-time libraries are always the app's own.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so"
    POST_EXCLUDE_REGEXES "^(/usr)?/lib")
if(loader)
    list(APPEND needed ${loader})
endif()
file(INSTALL ${needed} DESTINATION ${destination} FOLLOW_SYMLINK_CHAIN)
