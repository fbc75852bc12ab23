# The HTML report's page. A script comes after those that it imports.
set(page_scripts
  dom format widgets table plots activity tuning kernel_rows kernel_sheet overview report comparison main)
list(TRANSFORM page_scripts REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/page/\\1.js")
set(page ${PROJECT_BINARY_DIR}/generated/reporter/page.inc)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/page/page.html
    -DSTYLE=${CMAKE_CURRENT_SOURCE_DIR}/page/page.css "-DSCRIPTS=${page_scripts}" -DOUTPUT=${page}
    -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS page/page.html page/page.css ${page_scripts} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  VERBATIM)

add_library(reporter STATIC
  distribution.cpp pattern.cpp selection.cpp summary.cpp tally.cpp timeline.cpp units.cpp
  advice/advise.cpp advice/ranking.cpp advice/subject.cpp
  advice/barrier_block.cpp advice/imbalance.cpp advice/large_block.cpp advice/layout_conversion.cpp
  advice/local_memory.cpp
  advice/low_occupancy.cpp advice/odd_warps.cpp advice/partial_warp.cpp advice/register_limit.cpp
  advice/shared_limit.cpp advice/small_block.cpp advice/small_grid.cpp advice/tail_wave.cpp
  advice/tiny_launches.cpp
  calculator/answer.cpp calculator/render.cpp calculator/sweep.cpp
  compare/baseline.cpp compare/budgets.cpp compare/changes.cpp compare/comparison.cpp compare/matching.cpp
  compare/policy.cpp compare/side.cpp compare/timing.cpp
  names/call_site.cpp names/demangle.cpp names/origin.cpp names/short_name.cpp
  read/definitions.cpp read/dictionary.cpp read/finish.cpp read/folder.cpp read/inputs.cpp read/interned.cpp
  read/activity.cpp read/ranges.cpp read/ranks.cpp read/recording.cpp
  render/benchmark_json.cpp render/comparison_json.cpp render/comparison_junit.cpp render/comparison_text.cpp
  render/comparison_html.cpp render/html.cpp render/html_page.cpp ${page} render/html_plan.cpp
  render/perfetto.cpp render/perfetto_writer.cpp
  render/markup.cpp render/csv.cpp render/json.cpp render/json_value.cpp
  render/profile_log.cpp render/table.cpp render/text.cpp
  render/text_advice.cpp render/text_kernels.cpp render/text_ranks.cpp)
target_link_libraries(reporter
  PUBLIC proto occupancy fmt::fmt-header-only nlohmann_json::nlohmann_json
  PRIVATE Boost::headers static::re2 ${iberty_ARCHIVE})
target_include_directories(reporter SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
