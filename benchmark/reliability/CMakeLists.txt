add_library(reliability_support STATIC process_memory.cpp residual_net.cpp)
target_link_libraries(reliability_support PUBLIC tessera_internal)

foreach(program soak host_costs refusal_costs)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE reliability_support)
endforeach()
