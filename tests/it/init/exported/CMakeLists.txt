cmake_minimum_required(VERSION 3.16)
project(demo VERSION 2.3.4 LANGUAGES C)
include(CMakePackageConfigHelpers)

add_library(base SHARED base.c)
target_compile_definitions(base INTERFACE BASE_SHARED)

add_library(demo SHARED demo.c)
target_compile_definitions(demo INTERFACE "DEMO_NAME=\"a b\"" "$<$<CONFIG:Debug>:DEMO_DEBUG;DEMO_TRACE>")
target_include_directories(demo INTERFACE $<INSTALL_INTERFACE:include/demo-2>)
target_link_libraries(demo INTERFACE base)

write_basic_package_version_file(demoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS demo base EXPORT targets)
install(EXPORT targets FILE demoConfig.cmake NAMESPACE demo:: DESTINATION lib/cmake/demo)
install(FILES ${PROJECT_BINARY_DIR}/demoConfigVersion.cmake DESTINATION lib/cmake/demo)
install(FILES api.h DESTINATION include/demo-2)
