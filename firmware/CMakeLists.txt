cmake_minimum_required(VERSION 3.20.0)
find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})
project(facehil LANGUAGES C ASM)

# facehil writes this folder: gallery.h, gallery.c, and recogniser.cmake with the kernel's sources.
if(NOT EXISTS "${FACEHIL_GENERATED}/recogniser.cmake")
  message(FATAL_ERROR "Build through `facehil build`, or pass -DFACEHIL_GENERATED=<its output folder>")
endif()
include("${FACEHIL_GENERATED}/recogniser.cmake")

# Baselines are kept for each compiler.
execute_process(COMMAND "${CMAKE_C_COMPILER}" -dumpversion OUTPUT_FILE "${FACEHIL_GENERATED}/compiler-version.txt")

file(GLOB APPLICATION_SOURCES CONFIGURE_DEPENDS core/*.c src/*.c)
target_sources(app PRIVATE ${APPLICATION_SOURCES} ${RECOGNISER_SOURCES} "${FACEHIL_GENERATED}/gallery.c")
target_include_directories(app PRIVATE core recognisers "${FACEHIL_GENERATED}")
target_compile_definitions(app PRIVATE ${RECOGNISER_DEFINES})
