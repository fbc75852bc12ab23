# The HTML report's page. A script comes after those that it imports.
set(page_scripts
  dom format widgets table sections plots kernel_rows activity memory flame timeline rules tuning address kernel_sheet overview report comparison main)
list(TRANSFORM page_scripts REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/page/\\1.js")
set(page ${PROJECT_BINARY_DIR}/generated/reporter/page.inc)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page/page.html
    -DSTYLE=${CMAKE_CURRENT_SOURCE_DIR}/page/page.css "-DSCRIPTS=${page_scripts}" -DOUTPUT=${page}
    -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS page/page.html page/page.css ${page_scripts} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  VERBATIM)

add_part(reporter)
target_sources(reporter PRIVATE ${page})
target_link_libraries(reporter
  PUBLIC formats ingest kernel_builds os fmt::fmt-header-only nlohmann_json::nlohmann_json
  PRIVATE Boost::headers static::re2 static::sqlite3 static::zlib)
